package io.pindown.core.internal.pool;

/**
 * Notices when a run of blocks of one size is wasting slabs that were made for another size. Slabs
 * of 64 MiB would each hold one block of 33 MiB, and the pool would be full at half its size. Such
 * slabs are then replaced while they are empty. Blocks of mixed sizes never cause that: they fill
 * each other's gaps, and replacing slabs for them would register memory all the time.
 *
 * <p>The allocator's monitor guards it.
 */
final class SameSizeRun {
  /** A run may leave one part in this many of the pool unused. */
  private static final int PARTS = 64;

  private final SlabSizes sizes;
  private long blockSize;
  private long number;

  /** The unusable ends of the slabs that this run began to fill, and that still have a block. */
  private long wastedBytes;

  SameSizeRun(SlabSizes sizes) {
    this.sizes = sizes;
  }

  /** Returns whether this empty slab should be replaced, and not get a block of this size. */
  boolean wouldWaste(Slab slab, long size) {
    return size == blockSize
        && wastedBytes > 0
        && size <= slab.size()
        && wastedBytes + wasteOf(slab) > sizes.maxBytes / PARTS
        && wasteOf(slab) > 0;
  }

  void blockCut(Block block, boolean firstOfSlab) {
    if (block.size != blockSize) {
      blockSize = block.size;
      number++;
      wastedBytes = 0;
    }
    if (firstOfSlab) {
      block.slab.run = number;
      wastedBytes += wasteOf(block.slab);
    }
  }

  void emptied(Slab slab) {
    if (slab.run == number) {
      wastedBytes -= wasteOf(slab);
    }
  }

  private long wasteOf(Slab slab) {
    return slab.size() - sizes.fit(slab.size(), blockSize);
  }
}
