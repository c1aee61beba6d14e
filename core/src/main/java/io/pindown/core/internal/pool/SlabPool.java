package io.pindown.core.internal.pool;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.PoolStats;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Handle;
import io.pindown.core.internal.region.Leaks;
import io.pindown.core.internal.region.Reclaimable;
import io.pindown.core.internal.region.References;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The pool of registered buffers. The package's documentation shows how its parts work together.
 */
public final class SlabPool implements RegionPool, Reclaimable {
  private static final long LONG_AGO_NANOS = Duration.ofDays(1).toNanos();

  private final Waiters waiters = new Waiters();
  private final DomainRegistrations domain;
  private final Leaks leaks;
  private final SlabSizes sizes;
  private final BlockAllocator allocator;
  private final Slabs slabs;
  private final Duration maxWait;
  final boolean zeroed;
  private final long longestInClass;

  /** Creates a pool that has no memory until it is first asked for some. */
  public SlabPool(DomainRegistrations domain, Access access, PoolOptions options) {
    this.domain = domain;
    leaks = domain.leaks();
    slabs = new Slabs(domain, access, options, waiters, this::bufferOf);
    sizes = slabs.sizes;
    allocator = slabs.allocator;
    maxWait = options.maxWait();
    // An atomic operation returns the old value, so it reads too.
    boolean peersRead =
        access.includes(Access.REMOTE_READ) || access.includes(Access.REMOTE_ATOMIC);
    zeroed = options.zeroed() || (peersRead && !options.sharedKeys());
    longestInClass = sizes.longestInClass;
  }

  @Override
  public AbstractRegion allocate(long length) {
    Block block = takeListed(length);
    return handOut(block != null ? block : cutOrWait(length, maxWait), length);
  }

  @Override
  public AbstractRegion allocate(long length, Duration maxWait) {
    if (maxWait.isNegative()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "maxWait must not be negative, but is " + maxWait + ".");
    }
    Block block = takeListed(length);
    return handOut(block != null ? block : cutOrWait(length, maxWait), length);
  }

  @Override
  public Optional<Region> tryAllocate(long length) {
    Block block = takeListed(length);
    if (block == null) {
      block = cutIfRoom(length);
    }
    if (block == null) {
      return Optional.empty();
    }
    Region buffer = handOut(block, length);
    try {
      return Optional.of(buffer);
    } catch (Throwable e) {
      buffer.close();
      throw e;
    }
  }

  private @Nullable Block takeListed(long length) {
    return length > 0 && length <= longestInClass ? allocator.takeListed(length) : null;
  }

  private AbstractRegion handOut(Block block, long length) {
    AbstractRegion buffer;
    try {
      if (zeroed) {
        zero(block, length);
      }
      buffer = new PooledRegion(block, length);
    } catch (Throwable e) {
      block.free();
      throw e;
    }
    return leaks.track(buffer);
  }

  private void zero(Block block, long length) {
    try {
      block.slab.slice(block.address, length).fill((byte) 0);
    } catch (IllegalStateException _) {
      // Only the pool's close frees a slab that has a held block.
      throw allocator.closedFailure("allocate from");
    }
  }

  private @Nullable Block cutIfRoom(long length) {
    long size = sizes.blockSize(length);
    try {
      return cutOrGrow(size, System.nanoTime());
    } catch (PindownException e) {
      if (Slabs.isLimit(e.reason())) {
        return null;
      }
      throw e;
    }
  }

  private Block cutOrWait(long length, Duration wait) {
    long size = sizes.blockSize(length);
    long start = System.nanoTime();
    long waitNanos = NANOSECONDS.convert(wait);
    Waiters.Waiter waiter = null;
    try {
      while (true) {
        boolean lastTry = waitNanos == 0 || System.nanoTime() - start >= waitNanos;
        if (lastTry || waiter == null || waiters.isCallerFirst()) {
          // A call fails only on a refusal from after its start. To wait, an older one is enough.
          long since = lastTry || !waiters.any() ? start : start - LONG_AGO_NANOS;
          PindownException refusal = null;
          try {
            Block block = cutOrGrow(size, since);
            if (block != null) {
              return block;
            }
          } catch (PindownException e) {
            // With no slab there is no buffer to wait for.
            if (!Slabs.isLimit(e.reason()) || allocator.registeredBytes() == 0) {
              throw e;
            }
            refusal = e;
          }
          if (lastTry) {
            throw PoolErrors.exhausted(length, wait, sizes, allocator, refusal);
          }
        }
        if (waiter == null) {
          // Try again before parking: until now, freed blocks went to free lists and woke nobody.
          waiter = waiters.join(size);
        } else {
          park(waitNanos - (System.nanoTime() - start));
        }
      }
    } finally {
      if (waiter != null) {
        waiters.leave(waiter);
      }
    }
  }

  private void park(long nanos) {
    LockSupport.parkNanos(
        this, waiters.isCallerFirst() ? Math.min(nanos, Slabs.RETRY_GROWTH_NANOS) : nanos);
    if (Thread.currentThread().isInterrupted()) {
      throw new PindownException(
          Reason.INTERRUPTED, "Interrupted while waiting for a pooled buffer.");
    }
  }

  /** Returns null if {@code maxBytes} is reached, and throws if the domain refuses a slab. */
  private @Nullable Block cutOrGrow(long size, long since) {
    Block block = SizeClasses.isClass(size) ? allocator.takeListedOfAtLeast(size) : null;
    if (block == null) {
      block = allocator.cut(size);
    }
    if (block == null) {
      block = slabs.grow(size, since);
    }
    if (block == null && allocator.isClosed()) {
      throw allocator.closedFailure("allocate from");
    }
    return block;
  }

  @Override
  public void trim() {
    var _ = slabs.release(_ -> true);
  }

  @Override
  public long reclaim(long bytes) {
    long[] chosen = {0};
    return slabs.release(slab -> {
      boolean wanted = chosen[0] == 0 || chosen[0] < bytes;
      chosen[0] += wanted ? slab.size() : 0;
      return wanted;
    });
  }

  @Override
  public Arena newArena() {
    PoolArena arena = new PoolArena(this, slabs.arenas);
    slabs.arenas.add(arena);
    // Checked afterwards, since the pool's close may have missed this arena.
    if (allocator.isClosed()) {
      arena.close();
      throw allocator.closedFailure("open an arena on");
    }
    return arena;
  }

  @Override
  public Region regionOf(MemorySegment segment) {
    return Handle.view(bufferOf(segment), segment);
  }

  private References bufferOf(MemorySegment segment) {
    if (allocator.isClosed()) {
      throw allocator.closedFailure("look up a segment in");
    }
    if (!segment.scope().isAlive()) {
      throw PoolErrors.noKeys(
          Reason.ARENA_CLOSED, segment, "its arena is closed. Ask while it is open.");
    }
    if (!segment.isNative() || segment.byteSize() == 0) {
      throw PoolErrors.noKeys(
          Reason.INVALID_ARGUMENT,
          segment,
          "it is empty or on the Java heap. Pass a segment of this pool.");
    }
    Block block = allocator.find(segment.address(), segment.byteSize());
    References buffer = block == null ? null : block.references(null);
    if (buffer == null) {
      throw PoolErrors.noKeys(
          Reason.INVALID_ARGUMENT,
          segment,
          "it is not inside one open buffer of this pool. Keep its buffer open, or register other memory with the domain.");
    }
    return buffer;
  }

  @Override
  public void keepMapped(Region buffer) {
    if (buffer instanceof PooledRegion own && own.block.freeList.allocator == allocator) {
      own.block.keepMapped(own);
      return;
    }
    AbstractRegion view = Handle.view(bufferOf(buffer.segment()), buffer.segment());
    Block block = allocator.find(view.localAddress(), view.length());
    if (block == null) {
      throw AbstractRegion.closed();
    }
    block.keepMapped(view);
  }

  @Override
  public PoolStats stats() {
    return allocator.stats();
  }

  @Override
  public void close() {
    long open = slabs.close();
    domain.forget(this);
    leaks.reportUntracked(open, "buffer(s) of a closed pool");
  }

  @Override
  public String toString() {
    return "RegionPool[" + stats() + "]";
  }
}
