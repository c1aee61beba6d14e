package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.References;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A buffer: the first handle on a block. A handle is never reused, so closing it twice cannot free
 * the block twice.
 */
final class PooledRegion extends AbstractRegion {
  final Block block;

  /** Not volatile: the free list's lock or the references decide which close comes first. */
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
    publish(found);
    return found;
  }

  @Override
  public void close() {
    References shared = references;
    if (shared == null) {
      shared = closeUnshared();
    }
    if (shared != null) {
      closed = true;
      shared.closeFirstHandle();
    }
    stopTracking();
  }

  /** Frees the block, unless something else refers to it. Then it returns the references. */
  private @Nullable References closeUnshared() {
    FreeList list = block.freeList;
    list.lock();
    try {
      if (closed) {
        return references;
      }
      closed = true;
      if (block.references != null) {
        references = block.references;
        return references;
      }
      if (!list.release(block)) {
        return null;
      }
    } finally {
      list.unlock();
    }
    list.allocator.takeBack(block);
    return null;
  }
}
