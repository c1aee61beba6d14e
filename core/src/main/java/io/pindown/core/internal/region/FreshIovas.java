package io.pindown.core.internal.region;

import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Hands out ranges of IOVAs that overlap no earlier one. They lie between 2<sup>62</sup> and
 * 2<sup>63</sup>, above every virtual address, so they miss the regions without an IOVA too. A
 * region takes at most five times its pages' size, and a range comes back only after all 4 EiB have
 * been used.
 */
final class FreshIovas {
  private static final long FIRST = 1L << 62;
  private static final long SIZE = 1L << 62;
  private static final long LARGEST_PAGE = 1L << 30;

  /** It starts anywhere, so that a restarted process is unlikely to repeat its addresses. */
  static final FreshIovas PROCESS = new FreshIovas(ThreadLocalRandom.current().nextLong(SIZE));

  /** The offset from {@link #FIRST} of the first address that has not been given. */
  private final AtomicLong unused;

  FreshIovas(long start) {
    unused = new AtomicLong(start);
  }

  /** Returns the IOVA for the first byte of a range. */
  long next(long address, long length, long pageSize) {
    // An adapter uses a large page only where the IOVA and the memory have the same offset in it.
    long alignment = Math.max(pageSize, Long.highestOneBit(Math.min(length, LARGEST_PAGE)) << 1);
    // No process has this much memory, so the driver will refuse a range that is cut here.
    long room = Math.min(length, SIZE / 2) + alignment;
    long end = unused.updateAndGet(start -> (start > SIZE - room ? 0 : start) + room);
    long start = end - room;
    return FIRST + start + ((address - start) & (alignment - 1));
  }
}
