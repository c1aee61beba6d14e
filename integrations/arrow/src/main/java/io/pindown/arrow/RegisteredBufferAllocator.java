package io.pindown.arrow;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferLedger;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.RootAllocator;

/**
 * An Arrow allocator whose buffers are in registered memory, so that vectors can be sent and
 * received by RDMA without a copy. Its child allocators use the same {@link RegionPool}. Any thread
 * may use it.
 *
 * <p>If the pool has no room, an allocation waits for {@link PoolOptions#maxWait()} and then throws
 * Arrow's {@link OutOfMemoryException}, with the pool's reason as its cause.
 *
 * <p>If the pool, its domain or its device is closed first, the keys die at once. A buffer that is
 * still in use stays readable and writable, and is freed when it is released.
 */
public final class RegisteredBufferAllocator extends RootAllocator {
  /** The padding that Arrow's format recommends. Arrow's default, a power of two, wastes pins. */
  private static final long PADDING = 64;

  /** Borrows a pool. The caller closes this allocator, and then the pool. */
  public RegisteredBufferAllocator(RegionPool pool) {
    this(pool, AllocationListener.NOOP);
  }

  /** Borrows a pool, and tells a listener of each allocation and release. */
  public RegisteredBufferAllocator(RegionPool pool, AllocationListener listener) {
    super(
        configBuilder()
            .allocationManagerFactory(
                new PooledAllocation.FromPool(Objects.requireNonNull(pool, "pool")))
            .roundingPolicy(RegisteredBufferAllocator::pad)
            .listener(listener)
            .build());
  }

  /**
   * Returns the keys of a buffer's readable bytes, from its reader index to its writer index. See
   * {@link #regionOf(ArrowBuf, long, long)}.
   */
  public Region regionOf(ArrowBuf buffer) {
    return regionOf(buffer, buffer.readerIndex(), buffer.readableBytes());
  }

  /**
   * Returns the keys of part of a buffer from this allocator or one of its children, or of a slice
   * of such a buffer. The result is a view that need not be closed, and dies when the buffer is
   * released. A vector that grows releases its buffers, so ask again then. A transfer that was
   * started with the view keeps the bytes until it is done.
   *
   * @throws PindownException if the range is empty or outside the buffer, the buffer is released or
   *     from another allocator, or the pool is closed
   */
  public Region regionOf(ArrowBuf buffer, long index, long length) {
    if (index < 0 || length <= 0 || length > buffer.capacity() - index) {
      throw new PindownException(
          Reason.OUT_OF_BOUNDS,
          "Cannot give the keys of %d bytes at index %d in an ArrowBuf of %d: name at least one byte inside it."
              .formatted(length, index, buffer.capacity()));
    }
    if (!(buffer.getReferenceManager() instanceof BufferLedger ledger
        && equals(ledger.getAllocator().getRoot())
        && ledger.getAllocationManager() instanceof PooledAllocation allocation)) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot give the keys of an ArrowBuf that is not in this allocator's pool. Allocate it from this allocator or a child, or copy it.");
    }
    if (buffer.refCnt() == 0) {
      throw new PindownException(Reason.CLOSED, "Cannot give the keys of a released ArrowBuf.");
    }
    return allocation.viewOf(buffer.memoryAddress() + index, length);
  }

  /**
   * Returns the keys of the readable bytes of each buffer that has any, in order. For the buffers
   * of a record batch, that is the list to pass to {@link io.pindown.Endpoint#writeGathered} or
   * {@link io.pindown.Endpoint#readScattered}.
   */
  public List<Region> regionsOf(List<ArrowBuf> buffers) {
    return buffers.stream()
        .filter(buffer -> buffer.readableBytes() > 0)
        .map(this::regionOf)
        .toList();
  }

  private static long pad(long size) {
    return size > Long.MAX_VALUE - PADDING ? size : (size + PADDING - 1) & -PADDING;
  }
}
