package io.pindown.core.internal.pool;

import org.jspecify.annotations.Nullable;

/** The bytes of one buffer at a time. Its free list's lock guards the counts. */
@SuppressWarnings("unused")
final class Block extends Span {
  final FreeList freeList;

  // The collector packs the blocks of different threads side by side. HotSpot keeps longs in this
  // order, so the padding gives the counts a cache line of their own.
  private long before1, before2, before3, before4, before5, before6;

  /** The open handles and the transfers in flight; 0 while the block is free. */
  long holds = 1;

  /** Those of the holds that are transfers'. */
  long transfers;

  /** How often the block has been freed. A view compares it to tell its buffer from a later one. */
  long generation;

  /** The last generation whose buffer asked to stay mapped past the pool's close. */
  long keptMappedGeneration = -1;

  private long after1, after2, after3, after4, after5, after6;

  /** The next free block that is still to be merged; under the allocator's monitor. */
  @Nullable Block nextUnmerged;

  /** Whether the block keeps the slab of a closed pool mapped; under the allocator's monitor. */
  boolean holdsMapping;

  Block(Slab slab, long address, long size, FreeList freeList) {
    super(slab, address, size);
    this.freeList = freeList;
  }

  /** Gives up one hold, which is a transfer's or else a handle's. */
  void release(boolean ofTransfer) {
    boolean toMerge;
    freeList.lock();
    try {
      transfers -= ofTransfer ? 1 : 0;
      toMerge = freeList.release(this);
    } finally {
      freeList.unlock();
    }
    if (toMerge) {
      freeList.allocator.takeBack(this);
    }
  }

  /** Returns whether a handle on the block is open. */
  boolean hasHandle() {
    freeList.lock();
    try {
      return holds > transfers;
    } finally {
      freeList.unlock();
    }
  }

  /** Returns whether the buffer that has the block now asked to stay mapped. */
  boolean isKeptMapped() {
    freeList.lock();
    try {
      return keptMappedGeneration == generation;
    } finally {
      freeList.unlock();
    }
  }
}
