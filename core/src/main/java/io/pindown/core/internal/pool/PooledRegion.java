package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * A buffer: it owns one hold on a block. A handle is never reused, so closing it twice cannot free
 * the block twice.
 */
final class PooledRegion extends BlockRegion {
  private static final VarHandle CLOSED;

  static {
    try {
      CLOSED = MethodHandles.lookup().findVarHandle(PooledRegion.class, "closed", boolean.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private final long address;
  private final long length;

  /** Written under the free list's lock, so it needs none of a volatile field's fences. */
  private boolean closed;

  /** The caller counts the hold that this handle will release. */
  PooledRegion(Block block, long address, long length) {
    super(block);
    this.address = address;
    this.length = length;
  }

  @Override
  public MemorySegment segment() {
    alive();
    return block.slab.slice(address, length);
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public boolean isOpen() {
    return !(boolean) CLOSED.getAcquire(this);
  }

  @Override
  public AbstractRegion retain() {
    AbstractRegion second = new PooledRegion(block, address, length);
    hold(false);
    return second;
  }

  @Override
  public long localAddress() {
    return address;
  }

  @Override
  public boolean isReadOnly() {
    return false;
  }

  @Override
  public void close() {
    FreeList list = block.freeList;
    boolean toMerge;
    list.lock();
    try {
      if (closed) {
        return;
      }
      CLOSED.setRelease(this, true);
      toMerge = list.release(block);
    } finally {
      list.unlock();
    }
    if (toMerge) {
      list.allocator.takeBack(block);
    }
  }
}
