package io.pindown.core.internal.pool;

import io.pindown.core.internal.region.AbstractRegion;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** The keys of a segment inside a held block. It owns nothing, and dies when the block is freed. */
final class SegmentRegion extends BlockRegion {
  private static final VarHandle GENERATION;

  static {
    try {
      GENERATION = MethodHandles.lookup().findVarHandle(Block.class, "generation", long.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  private final long generation;
  private final MemorySegment segment;

  private SegmentRegion(Block block, MemorySegment segment) {
    super(block);
    this.generation = block.generation;
    this.segment = segment;
  }

  /** Returns null if the block is free. */
  static @Nullable SegmentRegion of(Block block, MemorySegment segment) {
    block.freeList.lock();
    try {
      return block.holds == 0 ? null : new SegmentRegion(block, segment);
    } finally {
      block.freeList.unlock();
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
  public boolean isOpen() {
    return (long) GENERATION.getAcquire(block) == generation && segment.scope().isAlive();
  }

  @Override
  public AbstractRegion retain() {
    AbstractRegion buffer = new PooledRegion(block, segment.address(), segment.byteSize());
    hold(false);
    return segment.isReadOnly() ? buffer.asReadOnly() : buffer;
  }

  @Override
  public long localAddress() {
    return segment.address();
  }

  @Override
  public boolean isReadOnly() {
    return segment.isReadOnly();
  }

  @Override
  public void close() {}
}
