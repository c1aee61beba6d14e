package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.References;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * A buffer: the first handle on a block. A handle is never reused, so closing it twice cannot free
 * the block twice.
 */
final class PooledRegion extends AbstractRegion {
  final Block block;

  /** Written under the free list's lock, so it needs none of a volatile write's fences. */
  private boolean closed;

  PooledRegion(Block block, long length) {
    super(block.address, length, false, true);
    this.block = block;
  }

  @Override
  public MemorySegment segment() {
    alive();
    return block.slab.slice(localAddress(), length());
  }

  @Override
  public Registration registration() {
    return block.slab.registration;
  }

  @Override
  public boolean isOpen() {
    boolean open = !closed;
    VarHandle.acquireFence();
    return open;
  }

  @Override
  protected References findReferences() {
    References found = block.references(this);
    if (found == null) {
      throw closed();
    }
    references = found;
    return found;
  }

  @Override
  public void close() {
    FreeList list = block.freeList;
    References shared;
    boolean toMerge = false;
    list.lock();
    try {
      if (closed) {
        shared = references;
      } else {
        closed = true;
        shared = block.references;
        if (shared == null) {
          toMerge = list.release(block);
        } else if (references == null) {
          references = shared;
        }
      }
    } finally {
      list.unlock();
    }
    if (shared != null) {
      shared.closeFirstHandle();
    } else if (toMerge) {
      list.allocator.takeBack(block);
    }
    stopTracking();
  }
}
