package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Probe.PAGE;

import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.driver.sim.ScriptedMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Where a test region lies, virtually and on the bus.
 *
 * @param skip the pages between an aligned virtual address and the region's first page
 * @param head the bytes of the first page that lie before the region
 * @param tail the bytes of the last page that lie after it
 * @param extents its pages on the bus
 */
record Layout(int skip, int head, int tail, List<Extent> extents) {
  private static final long VIRTUAL_BASE = 0x7f00_0000_0000L;
  private static final long FILLER = 0x7000_0000_0000L;
  private static final long SLOT = 1L << 28;
  private static final int MAX_SHRINKS = 200;

  /** Makes layouts that are mostly fit for pages of a granule, and often just not. */
  static Layout random(Random random) {
    int granule = 1 << random.nextInt(5);
    long base = random.nextBoolean() ? 0 : (long) random.nextInt(1, 4096) << 32;
    int skip = random.nextInt(granule);
    List<Extent> extents = new ArrayList<>();
    int count = random.nextInt(1, 5);
    for (int i = 0; i < count; i++) {
      long lead = i == 0 ? skip : 0;
      long bus = base + SLOT * (1 + (i * 3 + count) % 7);
      bus += PAGE * (granule * random.nextLong(64) + lead + slip(random));
      if (i > 0 && random.nextInt(6) == 0) {
        bus = extents.getLast().busAddress() + extents.getLast().byteCount();
      }
      extents.add(new Extent(bus, PAGE * (granule * random.nextLong(1, 3) - lead + slip(random))));
    }
    return new Layout(skip, edge(random), edge(random), extents);
  }

  /** Returns all but the first and the last byte of two aligned runs of this size. */
  static Layout ofTwo(long size) {
    return new Layout(0, 1, 1, List.of(new Extent(9 * size, size), new Extent(size, size)));
  }

  private static int slip(Random random) {
    return random.nextInt(5) == 0 ? 1 : 0;
  }

  private static int edge(Random random) {
    return random.nextInt(3) == 0 ? 0 : random.nextInt(PAGE / 2);
  }

  /** Runs a check, and if it fails reports the smallest layout that fails too. */
  void check(Consumer<Layout> check, boolean onBus) {
    Layout smallest = this;
    Throwable failure = failure(check);
    if (failure == null) {
      return;
    }
    List<Layout> candidates = smaller();
    for (int tries = 0; tries < MAX_SHRINKS && !candidates.isEmpty() && !isHang(failure); tries++) {
      Layout candidate = candidates.removeFirst();
      Throwable again = candidate.failure(check);
      if (again != null) {
        smallest = candidate;
        failure = again;
        candidates = candidate.smaller();
      }
    }
    throw new Violation(
        Violation.describe(failure) + "\nSmallest layout: " + smallest.describe(onBus), failure);
  }

  /** Returns the bytes of all its pages. */
  long span() {
    return extents.stream().mapToLong(Extent::byteCount).sum();
  }

  long length() {
    return span() - head - tail;
  }

  PageMap pageMap() {
    return PageMap.of(VIRTUAL_BASE + (long) skip * PAGE + head, length(), extents);
  }

  /** Allocates its whole pages in scripted memory. */
  MemorySegment allocate(ScriptedMemory memory, Arena arena) {
    List<Extent> all = new ArrayList<>(extents);
    if (skip > 0) {
      all.addFirst(new Extent(FILLER, (long) skip * PAGE));
    }
    return memory.allocate(arena, all).asSlice((long) skip * PAGE);
  }

  private String describe(boolean onBus) {
    if (!onBus) {
      return "%d bytes of real memory, from offset 0x%x of a page".formatted(length(), head);
    }
    String list = extents.stream().map(Extent::toString).collect(Collectors.joining(","));
    return "--address 0x%x --length %d --extents %s".formatted(pageMap().address(), length(), list);
  }

  private @Nullable Throwable failure(Consumer<Layout> check) {
    try {
      check.accept(this);
      return null;
    } catch (Skip skip) {
      throw skip;
    } catch (RuntimeException | AssertionError e) {
      return e;
    }
  }

  /** Each further try of a transfer that hangs would take the whole timeout. */
  private static boolean isHang(Throwable failure) {
    return failure instanceof PindownException e && e.reason() == PindownException.Reason.TIMEOUT;
  }

  private List<Layout> smaller() {
    List<Layout> smaller = new ArrayList<>();
    for (int i = extents.size() - 1; i >= 0; i--) {
      Extent extent = extents.get(i);
      long pages = extent.byteCount() / PAGE;
      for (long cut : new long[] {pages, pages / 2, 1}) {
        if (cut > 0 && cut * PAGE < span()) {
          smaller.add(shorten(i, cut, false));
          if (i == 0) {
            smaller.add(shorten(i, cut, true));
          }
        }
      }
    }
    smaller.add(new Layout(0, head, tail, extents));
    smaller.add(new Layout(skip, 0, tail, extents));
    smaller.add(new Layout(skip, head, 0, extents));
    return new ArrayList<>(smaller.stream().distinct().filter(each -> !each.equals(this)).toList());
  }

  /** Takes pages off an extent. Taken off the front, the others keep their virtual addresses. */
  private Layout shorten(int index, long pages, boolean front) {
    List<Extent> rest = new ArrayList<>(extents);
    Extent extent = rest.remove(index);
    long cut = pages * PAGE;
    if (cut < extent.byteCount()) {
      rest.add(
          index, new Extent(extent.busAddress() + (front ? cut : 0), extent.byteCount() - cut));
    }
    return new Layout(skip + (front ? (int) pages : 0), head, tail, rest);
  }
}
