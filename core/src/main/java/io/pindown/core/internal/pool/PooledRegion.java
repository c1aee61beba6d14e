package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * One holder of a block. A handle is never reused, so closing it twice cannot free the block twice.
 */
final class PooledRegion extends AbstractRegion {
  private static final VarHandle CLOSED;

  static {
    try {
      CLOSED = MethodHandles.lookup().findVarHandle(PooledRegion.class, "closed", boolean.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private final Block block;
  private final long address;
  private final long length;

  /** Written under the shelf's lock, which makes the fence of a volatile field needless. */
  private boolean closed;

  /** Takes over a hold that the block has counted already. */
  PooledRegion(Block block, long address, long length) {
    this.block = block;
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
  public Registration registration() {
    return block.slab.registration;
  }

  @Override
  public boolean isOpen() {
    return !(boolean) CLOSED.getAcquire(this);
  }

  @Override
  public AbstractRegion retain() {
    hold();
    return new PooledRegion(block, address, length);
  }

  @Override
  public void releaseHold() {
    block.release();
  }

  @Override
  public boolean isPooled() {
    return true;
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
  public void hold() {
    block.shelf.lock();
    try {
      if (isAlive()) {
        block.holders++;
        return;
      }
    } finally {
      block.shelf.unlock();
    }
    throw dead();
  }

  @Override
  public void close() {
    Shelf shelf = block.shelf;
    boolean unshelved;
    shelf.lock();
    try {
      if (closed) {
        return;
      }
      CLOSED.setRelease(this, true);
      unshelved = shelf.release(block);
    } finally {
      shelf.unlock();
    }
    if (unshelved) {
      shelf.dissolve(block);
    }
  }
}
