package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The keys of a segment inside a held block. It owns nothing, and dies when the block goes back.
 */
final class SegmentRegion extends AbstractRegion {
  private final Block block;
  private final long generation;
  private final MemorySegment segment;

  private SegmentRegion(Block block, MemorySegment segment) {
    this.block = block;
    this.generation = block.generation;
    this.segment = segment;
  }

  /** Returns null if nobody holds the block. */
  static @Nullable SegmentRegion of(Block block, MemorySegment segment) {
    block.shelf.lock();
    try {
      return block.holders == 0 ? null : new SegmentRegion(block, segment);
    } finally {
      block.shelf.unlock();
    }
  }

  @Override
  public MemorySegment segment() {
    alive();
    return segment;
  }

  @Override
  public long length() {
    return segment.byteSize();
  }

  @Override
  public Registration registration() {
    return block.slab.registration;
  }

  @Override
  public boolean isOpen() {
    block.shelf.lock();
    try {
      return isCurrent();
    } finally {
      block.shelf.unlock();
    }
  }

  @Override
  public AbstractRegion retain() {
    hold();
    AbstractRegion held = new PooledRegion(block, segment.address(), segment.byteSize());
    return segment.isReadOnly() ? held.asReadOnly() : held;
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
  public void hold() {
    block.shelf.lock();
    try {
      if (isCurrent() && registration().isLive()) {
        block.holders++;
        return;
      }
    } finally {
      block.shelf.unlock();
    }
    throw dead();
  }

  @Override
  public void close() {}

  private boolean isCurrent() {
    return block.generation == generation && segment.scope().isAlive();
  }
}
