package io.pindown.netty;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledHeapByteBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * Netty buffers in registered memory, so that bytes from a channel can go out by RDMA, and the
 * reverse, without a copy. Direct buffers, which it prefers, come from a {@link RegionPool}; heap
 * buffers are ordinary ones and have no keys. Any thread may use it.
 *
 * <p>It never waits for a buffer, since the event loop that asks may be the one that would release
 * it: an empty pool throws {@link Reason#POOL_EXHAUSTED} at once.
 */
public final class RegisteredByteBufAllocator extends AbstractByteBufAllocator {
  private final RegionPool pool;

  /** Borrows a pool. The caller closes it, after the channels that use this allocator. */
  public RegisteredByteBufAllocator(RegionPool pool) {
    super(true);
    this.pool = Objects.requireNonNull(pool, "pool");
  }

  /** Returns the keys of a buffer's readable bytes; see {@link #regionOf(ByteBuf, int, int)}. */
  public Region regionOf(ByteBuf buffer) {
    return regionOf(buffer, buffer.readerIndex(), buffer.readableBytes());
  }

  /**
   * Returns the keys of part of a direct buffer of this allocator, or of a slice, duplicate or
   * composite of such. The result is a view that owns nothing. It dies when the buffer is released
   * or changes its capacity, which moves it: ask again then. A transfer that was started with it
   * keeps the bytes until it is done.
   *
   * @throws PindownException if the range is empty, spans components of a composite, or is not in
   *     this allocator's pool
   */
  public Region regionOf(ByteBuf buffer, int index, int length) {
    if (buffer.refCnt() == 0) {
      throw new PindownException(Reason.CLOSED, "Cannot give the keys of a released buffer.");
    }
    if (index < 0 || length <= 0 || length > buffer.capacity() - index) {
      throw new PindownException(
          Reason.OUT_OF_BOUNDS,
          "Cannot give the keys of %d bytes at index %d in a buffer of %d: name at least one byte inside it."
              .formatted(length, index, buffer.capacity()));
    }
    // The one way to find the bytes that works through every wrapper, Netty's leak detector too.
    ByteBuffer[] pieces = buffer.nioBuffers(index, length);
    if (pieces.length != 1) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot give one key for bytes in %d components: ask for each of CompositeByteBuf.decompose, or copy them."
              .formatted(pieces.length));
    }
    if (!pieces[0].isDirect()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "A heap buffer has no keys: use buffer() or directBuffer() of this allocator.");
    }
    return pool.regionOf(MemorySegment.ofBuffer(pieces[0]));
  }

  @Override
  public boolean isDirectBufferPooled() {
    return true;
  }

  @Override
  protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
    return toLeakAwareBuffer(new RegisteredByteBuf(this, initialCapacity, maxCapacity));
  }

  @Override
  protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
    return new UnpooledHeapByteBuf(this, initialCapacity, maxCapacity);
  }

  /** Takes a region for a capacity. A pool has no empty buffers, so 0 takes one byte. */
  Region take(int capacity) {
    return pool.tryAllocate(Math.max(capacity, 1)).orElseThrow(() -> exhausted(capacity));
  }

  private PindownException exhausted(int capacity) {
    return new PindownException(
        Reason.POOL_EXHAUSTED,
        "Cannot allocate a registered ByteBuf of %d bytes: the pool (%s) has no room and cannot grow. Release buffers sooner, or raise the pool's maxBytes, the domain's budget or the memlock limit (see pindown doctor)."
            .formatted(capacity, pool.stats()));
  }
}
