package io.pindown.driver.sim.internal;

import io.pindown.PageMap;
import java.util.BitSet;

/** One allocation of scripted memory. The lock of its {@link ScriptedKernel} guards it. */
public final class Area {
  /** The base page size of memory whose frames are made up. */
  public static final long PAGE = 4096;

  final long start;
  final long end;
  final long pageSize;
  private final BusIndex index;
  private final BitSet touched = new BitSet();

  /** Describes whole pages of one size, none of them written yet. */
  public Area(PageMap pages, long pageSize) {
    start = pages.address();
    end = start + pages.length();
    this.pageSize = pageSize;
    index = new BusIndex(pages);
  }

  long busAddress(long page) {
    return index.busAddress(page - start);
  }

  /** Marks a page as touched, and returns whether this is the first time. */
  boolean claimUntouched(long page) {
    boolean untouched = !touched.get(number(page));
    touched.set(number(page));
    return untouched;
  }

  void markUntouched(long page) {
    touched.clear(number(page));
  }

  private int number(long page) {
    return (int) ((page - start) / pageSize);
  }
}
