package io.pindown.arrow;

import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionPool;
import org.apache.arrow.memory.AllocationManager;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.ReferenceManager;

/** One pooled buffer, which Arrow closes when it releases the last {@link ArrowBuf} over it. */
final class PooledAllocation extends AllocationManager {
  private final RegionPool pool;
  private final Region buffer;
  private final long address;

  private PooledAllocation(BufferAllocator allocator, RegionPool pool, Region buffer) {
    super(allocator);
    this.pool = pool;
    this.buffer = buffer;
    address = buffer.segment().address();
  }

  /** Returns a view with a key of its own. A slice would share that of the whole allocation. */
  Region viewOf(long from, long length) {
    return pool.regionOf(buffer.segment().asSlice(from - address, length));
  }

  @Override
  public long getSize() {
    return buffer.length();
  }

  @Override
  protected long memoryAddress() {
    return address;
  }

  @Override
  protected void release0() {
    buffer.close();
  }

  /** Takes Arrow's allocations from a pool. */
  record FromPool(RegionPool pool) implements AllocationManager.Factory {
    @Override
    public AllocationManager create(BufferAllocator allocator, long size) {
      Region buffer = allocate(size);
      try {
        // Arrow reads and writes by raw address, and never checks that the memory is still there.
        pool.keepMapped(buffer);
        return new PooledAllocation(allocator, pool, buffer);
      } catch (Throwable e) {
        buffer.close();
        throw e;
      }
    }

    @Override
    public ArrowBuf empty() {
      return new ArrowBuf(ReferenceManager.NO_OP, null, 0, 0);
    }

    private Region allocate(long size) {
      try {
        return pool.allocate(size);
      } catch (PindownException e) {
        // Arrow's vectors, and the programs that spill, know only Arrow's exception for "no room".
        throw switch (e.reason()) {
          case POOL_EXHAUSTED,
              TOO_LARGE,
              MEMLOCK_LIMIT,
              BUDGET_LIMIT,
              KEY_LIMIT,
              TABLE_LIMIT,
              MAP_COUNT_LIMIT,
              CGROUP_LIMIT,
              OUT_OF_MEMORY ->
              new OutOfMemoryException(e.getMessage(), e);
          default -> e;
        };
      }
    }
  }
}
