package io.pindown.core.internal.pool;

/**
 * The sizes that buffers are rounded up to, so that a closed one can serve the next of about its
 * length. They are the multiples of a cache line up to 1 KiB, then 16 for each doubling, which
 * wastes at most 6% of the pinned memory.
 */
final class SizeClasses {
  /** The smallest size and alignment: two buffers never share a cache line. */
  static final long LINE = 64;

  /** The largest alignment that a block has by its size alone. */
  static final long PAGE = 4096;

  /** The largest class. Longer buffers are rounded to pages, and go on no free list. */
  static final long LARGEST = 1 << 20;

  private static final int LINE_SHIFT = 6;

  /** There are 2 to this power classes for each doubling. */
  private static final int STEPS_SHIFT = 4;

  static final int COUNT = indexOf(LARGEST) + 1;

  private SizeClasses() {}

  /** Returns the smallest class that holds a length of 1 to {@link #LARGEST}. */
  static int indexOf(long length) {
    long last = length - 1;
    int step = stepShift(last);
    return ((step - LINE_SHIFT) << STEPS_SHIFT) + (int) (last >>> step);
  }

  /** Returns the bytes that a buffer takes: its class's size, or whole pages above the classes. */
  static long sizeOf(long length) {
    return roundUp(length, length > LARGEST ? PAGE : 1L << stepShift(length - 1));
  }

  static boolean isClass(long size) {
    return size <= LARGEST && size == sizeOf(size);
  }

  /** Returns the largest class whose free blocks may serve this one: at most a quarter larger. */
  static long largestSubstitute(long size) {
    return roundUp(size, Long.highestOneBit(size) / 4);
  }

  static long alignmentOf(long size) {
    return Math.min(Long.lowestOneBit(size), PAGE);
  }

  /** Rounds up to a multiple of a power of two. */
  static long roundUp(long value, long unit) {
    return (value + unit - 1) & -unit;
  }

  /** Returns log2 of the distance between the classes around a buffer's last offset. */
  private static int stepShift(long last) {
    return Long.SIZE - 1 - STEPS_SHIFT - Long.numberOfLeadingZeros(last | (LINE << STEPS_SHIFT));
  }
}
