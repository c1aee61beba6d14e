package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;

/** A handle on bytes of a block. Holding it, for a transfer, keeps the block from being reused. */
abstract sealed class BlockRegion extends AbstractRegion permits PooledRegion, SegmentRegion {
  final Block block;

  BlockRegion(Block block) {
    this.block = block;
  }

  @Override
  public final Registration registration() {
    return block.slab.registration;
  }

  @Override
  public final boolean isPooled() {
    return true;
  }

  @Override
  public final void hold() {
    hold(true);
  }

  /** Adds a hold, for a transfer or else for a new handle. */
  final void hold(boolean forTransfer) {
    block.freeList.lock();
    try {
      if (isAlive()) {
        block.holds++;
        block.transfers += forTransfer ? 1 : 0;
        return;
      }
    } finally {
      block.freeList.unlock();
    }
    throw dead();
  }

  @Override
  public final void releaseHold() {
    block.release(true);
  }

  /** Once the pool is closed, the last hold on a block may unmap its slab. */
  @Override
  public final boolean releaseMayDeregister() {
    return !registration().isLive();
  }

  final boolean isOf(BlockAllocator allocator) {
    return block.freeList.allocator == allocator;
  }

  /** The pool's close kills the keys before it looks for this mark, so it cannot miss one. */
  final void keepMapped() {
    block.freeList.lock();
    try {
      if (isAlive()) {
        block.keptMappedGeneration = block.generation;
        return;
      }
    } finally {
      block.freeList.unlock();
    }
    throw dead();
  }
}
