package io.pindown.core.internal.pool;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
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
import io.pindown.core.internal.region.Leaks;
import io.pindown.core.internal.region.Reclaimable;
import io.pindown.core.internal.region.References;
import io.pindown.core.internal.region.View;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The pool of registered buffers, which the package's documentation describes. */
public final class SlabPool implements RegionPool, Reclaimable {
  private static final long LONG_AGO_NANOS = Duration.ofDays(1).toNanos();

  private static final String NOT_IN_A_BUFFER =
      "it is not inside one open buffer of this pool. Keep its buffer open, or register other memory with the domain.";

  private final Waiters waiters = new Waiters();
  private final DomainRegistrations domain;
  private final Leaks leaks;
  private final SlabSizes sizes;
  private final BlockAllocator allocator;
  private final Slabs slabs;
  private final Duration maxWait;
  private final long longestInClass;

  /** Whether buffers are zeroed. It stays so once peers could read one. */
  volatile boolean zeroed;

  public SlabPool(DomainRegistrations domain, Access access, PoolOptions options) {
    this.domain = domain;
    leaks = domain.leaks;
    slabs = new Slabs(domain, access, options, waiters, this::bufferToRegister);
    sizes = slabs.sizes;
    allocator = slabs.allocator;
    maxWait = options.maxWait();
    zeroed = options.zeroed() || (letsPeersRead(access) && !options.sharedKeys());
    longestInClass = sizes.longestInClass;
  }

  /** An atomic operation returns the old value, so it reads too. */
  private static boolean letsPeersRead(Access access) {
    return access.includes(Access.REMOTE_READ) || access.includes(Access.REMOTE_ATOMIC);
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
            throw exhausted(length, wait, refusal);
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

  /**
   * Explains why there was no room for a buffer.
   *
   * @param refusal what stopped the growth, or null if that was {@code maxBytes}
   */
  private PindownException exhausted(
      long length, Duration wait, @Nullable PindownException refusal) {
    PoolStats stats = allocator.stats();
    String state =
        "Cannot allocate %s from a pool within %d ms: %d open buffer(s) take %s of its %s, and "
            .formatted(
                Sizes.format(length),
                MILLISECONDS.convert(wait),
                stats.buffers(),
                Sizes.format(stats.usedBytes()),
                Sizes.format(stats.registeredBytes()));
    long free = (refusal == null ? sizes.maxBytes : stats.registeredBytes()) - stats.usedBytes();
    String fragmentation =
        free < sizes.blockSize(length)
            ? ""
            : " The cause is fragmentation: %s is free, but the longest free range has %s, and a slab with an open buffer cannot be replaced. Keep long-lived buffers, or those of very different lengths, in a pool of their own."
                .formatted(Sizes.format(free), Sizes.format(allocator.longestGap()));
    if (refusal != null) {
      String message = state + "it cannot grow." + fragmentation + " " + refusal.getMessage();
      return new PindownException(refusal.reason(), message, refusal);
    }
    return new PindownException(
        Reason.POOL_EXHAUSTED,
        state
            + "it may not grow past %s.%s Close buffers sooner, or raise PoolOptions.maxBytes or maxWait."
                .formatted(Sizes.format(sizes.maxBytes), fragmentation));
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
    return new View(bufferOf(segment), segment);
  }

  /** Returns the buffer under a region that a domain or a cache is making over its bytes. */
  private References bufferToRegister(MemorySegment segment, Access access) {
    if (!zeroed && letsPeersRead(access)) {
      zeroed = true;
    }
    return bufferOf(segment);
  }

  private References bufferOf(MemorySegment segment) {
    References buffer = blockOf(segment).references(null);
    if (buffer == null) {
      throw noKeys(Reason.INVALID_ARGUMENT, segment, NOT_IN_A_BUFFER);
    }
    return buffer;
  }

  private Block blockOf(MemorySegment segment) {
    if (allocator.isClosed()) {
      throw allocator.closedFailure("look up a segment in");
    }
    if (!segment.scope().isAlive()) {
      throw noKeys(Reason.ARENA_CLOSED, segment, "its arena is closed. Ask while it is open.");
    }
    if (!segment.isNative() || segment.byteSize() == 0) {
      String why = "it is empty or on the Java heap. Pass a segment of this pool.";
      throw noKeys(Reason.INVALID_ARGUMENT, segment, why);
    }
    Block block = allocator.find(segment.address(), segment.byteSize());
    if (block == null) {
      throw noKeys(Reason.INVALID_ARGUMENT, segment, NOT_IN_A_BUFFER);
    }
    return block;
  }

  private static PindownException noKeys(Reason reason, MemorySegment segment, String why) {
    String bytes = "%d bytes at 0x%x".formatted(segment.byteSize(), segment.address());
    return new PindownException(reason, "Cannot give the keys of " + bytes + ": " + why);
  }

  @Override
  public void keepMapped(Region buffer) {
    if (buffer instanceof PooledRegion own && own.block.freeList.allocator == allocator) {
      own.block.keepMapped(own);
    } else {
      blockOf(buffer.segment()).keepMapped(null);
    }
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
