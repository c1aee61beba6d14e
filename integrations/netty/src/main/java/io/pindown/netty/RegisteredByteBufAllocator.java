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
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * A Netty allocator whose direct buffers are in registered memory, so that bytes can pass between a
 * channel and RDMA without a copy. Direct buffers, which are its default, come from a {@link
 * RegionPool}. Its heap buffers are ordinary ones and have no keys. Any thread may use it.
 *
 * <p>It never waits for a buffer, because the event loop that asks may be the one that would
 * release it. A pool with no room throws {@link Reason#POOL_EXHAUSTED} at once.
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
   * composite of such buffers. The result is a view that need not be closed. It dies when the
   * buffer is released, or changes its capacity and so moves: ask again then. A transfer that was
   * started with the view keeps the bytes until it is done.
   *
   * @throws PindownException if the range is empty, is not in this allocator's pool, or spans
   *     components of a composite, for which there is {@link #regionsOf(ByteBuf, int, int)}
   */
  public Region regionOf(ByteBuf buffer, int index, int length) {
    List<Region> regions = regionsOf(buffer, index, length);
    if (regions.isEmpty()) {
      throw outOfBounds(buffer, index, length, "at least one byte");
    }
    if (regions.size() > 1) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot give one key for bytes in %d components: call regionsOf, and pass the list to sendGathered or its like."
              .formatted(regions.size()));
    }
    return regions.getFirst();
  }

  /** Returns the keys of a buffer's readable bytes; see {@link #regionsOf(ByteBuf, int, int)}. */
  public List<Region> regionsOf(ByteBuf buffer) {
    return regionsOf(buffer, buffer.readerIndex(), buffer.readableBytes());
  }

  /**
   * Returns the keys of part of any buffer, in order: one region for each component of a composite
   * that the range touches, and none for an empty range. Pass the list to {@link
   * io.pindown.Endpoint#sendGathered}, {@link io.pindown.Endpoint#receiveScattered} or their like.
   * Each region is a view, as from {@link #regionOf(ByteBuf, int, int)}.
   *
   * @throws PindownException if any of the bytes are not in this allocator's pool
   */
  public List<Region> regionsOf(ByteBuf buffer, int index, int length) {
    if (buffer.refCnt() == 0) {
      throw new PindownException(Reason.CLOSED, "Cannot give the keys of a released buffer.");
    }
    if (index < 0 || length < 0 || length > buffer.capacity() - index) {
      throw outOfBounds(buffer, index, length, "a range");
    }
    // The one way to find the bytes that works through every wrapper, Netty's leak detector too.
    ByteBuffer[] pieces = buffer.nioBuffers(index, length);
    return pieces.length == 1 && pieces[0].hasRemaining()
        ? List.of(keysOf(pieces[0]))
        : Arrays.stream(pieces).filter(ByteBuffer::hasRemaining).map(this::keysOf).toList();
  }

  private Region keysOf(ByteBuffer piece) {
    if (!piece.isDirect()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "A heap buffer has no keys, alone or as a component: use buffer() or directBuffer() of this allocator.");
    }
    return pool.regionOf(MemorySegment.ofBuffer(piece));
  }

  private static PindownException outOfBounds(ByteBuf buffer, int index, int length, String need) {
    return new PindownException(
        Reason.OUT_OF_BOUNDS,
        "Cannot give the keys of %d bytes at index %d in a buffer of %d: name %s inside it."
            .formatted(length, index, buffer.capacity(), need));
  }

  @Override
  public boolean isDirectBufferPooled() {
    return true;
  }

  @Override
  protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
    Region region = take(initialCapacity);
    try {
      return toLeakAwareBuffer(new RegisteredByteBuf(this, region, initialCapacity, maxCapacity));
    } catch (Throwable e) {
      region.close();
      throw e;
    }
  }

  @Override
  protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
    return new UnpooledHeapByteBuf(this, initialCapacity, maxCapacity);
  }

  /** Takes a region for a capacity. A pool has no empty buffers, so 0 takes one byte. */
  Region take(int capacity) {
    int length = Math.max(capacity, 1);
    Region region = pool.tryAllocate(length).orElseGet(() -> allocateOrExplain(length));
    try {
      // Netty's native transports, and its Unsafe buffers when they copy, use the raw address.
      pool.keepMapped(region);
      return region;
    } catch (Throwable e) {
      region.close();
      throw e;
    }
  }

  private Region allocateOrExplain(int length) {
    try {
      return pool.allocate(length, Duration.ZERO);
    } catch (PindownException e) {
      throw new PindownException(
          Reason.POOL_EXHAUSTED,
          "There is no room for a registered ByteBuf, and this allocator never waits. "
              + e.getMessage(),
          e);
    }
  }
}
