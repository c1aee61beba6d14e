package io.pindown.core.internal.pool;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.spi.Sizes;

/**
 * The sizes of one pool's blocks and slabs. They are chosen so that buffers of any one length can
 * fill 85% of the pool. Three things take the rest: the size class at most 6%, the end of each slab
 * 3%, and the end of the pool 3%.
 */
final class SlabSizes {
  /**
   * The waste at a slab's end, and that at the pool's end, is each at most one part in this many.
   */
  private static final int PARTS = 32;

  /** Far above any memory, and far enough below overflow for all rounding. */
  private static final long LARGEST_POOL = 1L << 60;

  /** A larger slab is made only for one buffer that needs it. */
  static final long LARGEST_SHARED = 64 << 20;

  final long pageSize;

  /** The pool's bound, in whole pages. */
  final long maxBytes;

  /** The longest buffer, and the largest slab. */
  final long longestBuffer;

  /** The longest length that is rounded up to a size class. */
  final long longestInClass;

  /** Above this size so few blocks fit in the pool that no room for one may be wasted. */
  private final long largestSmall;

  SlabSizes(long maxBytes, long maxRegionLength, long pageSize) {
    if (maxBytes < pageSize) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot create a pool of %s: it registers whole pages, so maxBytes must be at least %s."
              .formatted(Sizes.format(maxBytes), Sizes.format(pageSize)));
    }
    this.pageSize = pageSize;
    this.maxBytes = Math.min(maxBytes, LARGEST_POOL) & -pageSize;
    longestBuffer = Math.min(this.maxBytes, maxRegionLength & -pageSize);
    largestSmall = this.maxBytes / PARTS;
    longestInClass = Math.min(Math.min(SizeClasses.LARGEST, largestSmall), longestBuffer);
  }

  /** Returns the size of the block for a buffer, or refuses a length that can never be served. */
  long blockSize(long length) {
    if (length <= 0) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot allocate " + length + " bytes from a pool: ask for at least one.");
    }
    if (length > longestBuffer) {
      throw new PindownException(
          Reason.TOO_LARGE,
          (longestBuffer == maxBytes
                  ? "Cannot allocate %s from a pool of at most %s. Raise PoolOptions.maxBytes."
                  : "Cannot allocate %s from a pool: the device's largest region has %s. Use several buffers.")
              .formatted(Sizes.format(length), Sizes.format(longestBuffer)));
    }
    return length > longestInClass && length <= SizeClasses.LARGEST
        ? SizeClasses.roundUp(length, SizeClasses.LINE)
        : Math.min(SizeClasses.sizeOf(length), longestBuffer);
  }

  long smallestSlab(long blockSize) {
    return SizeClasses.roundUp(blockSize, pageSize);
  }

  /** A slab at most doubles the pool, and leaves most of a domain's budget to its other users. */
  long preferredSlab(long blockSize, long poolSize, long ceiling, long budget) {
    long doubling = Math.clamp(Long.highestOneBit(poolSize), Hugetlb.PAGE_SIZE, LARGEST_SHARED);
    long preferred = Math.min(Math.min(ceiling, doubling), Long.highestOneBit(budget / 4));
    return Math.clamp(
        preferred, smallestSlab(blockSize), Math.min(maxBytes - poolSize, longestBuffer));
  }

  /**
   * Shortens a slab so that blocks of one size fill it. Where little is wasted by that, it keeps
   * whole huge pages.
   */
  long fit(long slabSize, long blockSize) {
    long filled = slabSize - slabSize % blockSize;
    long generous = Math.min(slabSize, SizeClasses.roundUp(filled, Hugetlb.PAGE_SIZE));
    return blockSize <= largestSmall && generous - filled <= generous / PARTS
        ? generous
        : SizeClasses.roundUp(filled, pageSize);
  }
}
