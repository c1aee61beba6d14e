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
import io.pindown.core.internal.region.Reclaimable;
import io.pindown.core.internal.region.SlabRegistrar;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The registered pool. A buffer comes from the caller's {@link Shelf}, else from the {@link Heap},
 * else from other threads' shelves, else from a new slab, else from waiting.
 *
 * <p>Locks are taken in the order {@link #growth}, {@link #shrinkage}, the stock's, a shelf's. Only
 * the first is held across a registration, and {@link #reclaim} does not take it.
 */
public final class SlabPool implements RegionPool, Reclaimable {
  /** Nobody signals room outside the pool, so a waiter tries this often to grow. */
  private static final long REGROW_NANOS = MILLISECONDS.toNanos(50);

  private static final long SHORTEST_SWEEP_NANOS = MILLISECONDS.toNanos(10);

  /** Far above any memory, and far enough below overflow for all rounding. */
  private static final long LARGEST_BUDGET = 1L << 60;

  private final Stock stock = new Stock();
  private final SlabRegistrar registrar;
  private final SlabSource source;
  private final PoolOptions options;
  private final boolean zeroed;
  private final long budget;
  private final long longestBuffer;
  private final Set<PoolArena> arenas = new HashSet<>();

  /** Lets one thread at a time add a slab, which then serves the others too. */
  private final Object growth = new Object();

  /** Held from taking slabs out of the stock until their keys are dead. */
  private final Object shrinkage = new Object();

  /** Runs while there is a slab; under {@link #shrinkage}. */
  private @Nullable Thread sweeper;

  /** Creates a pool that has no memory until it is first asked for some. */
  public SlabPool(SlabRegistrar registrar, Access access, PoolOptions options) {
    this.registrar = registrar;
    this.options = options;
    source = new SlabSource(registrar, access, options.hugePages());
    zeroed = options.zeroed();
    budget = Math.min(options.maxBytes(), LARGEST_BUDGET) & -source.pageSize();
    longestBuffer = Math.min(budget, source.longestRegion());
    if (budget == 0) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot create a pool of %s: it registers whole pages, so maxBytes must be at least %s."
              .formatted(Sizes.format(options.maxBytes()), Sizes.format(source.pageSize())));
    }
  }

  @Override
  public AbstractRegion allocate(long length) {
    Block block = takeShelved(length);
    return handOut(block != null ? block : cutOrWait(length), length);
  }

  @Override
  public Optional<Region> tryAllocate(long length) {
    Block block = takeShelved(length);
    if (block == null) {
      block = cutIfRoom(length);
    }
    return block == null ? Optional.empty() : Optional.of(handOut(block, length));
  }

  private @Nullable Block takeShelved(long length) {
    return length > 0 && length <= SizeClasses.LARGEST && length <= longestBuffer
        ? stock.takeShelved(length)
        : null;
  }

  private AbstractRegion handOut(Block block, long length) {
    if (zeroed) {
      zero(block, length);
    }
    return new PooledRegion(block, block.address, length);
  }

  private static void zero(Block block, long length) {
    try {
      block.slab.slice(block.address, length).fill((byte) 0);
    } catch (IllegalStateException _) {
      // Only the pool's close frees a slab that has a held block.
      throw closed("allocate from");
    }
  }

  private @Nullable Block cutIfRoom(long length) {
    long size = sizeFor(length);
    try {
      return cutOrGrow(size);
    } catch (PindownException e) {
      if (SlabSource.isLimit(e.reason())) {
        return null;
      }
      throw e;
    }
  }

  private Block cutOrWait(long length) {
    long size = sizeFor(length);
    long patience = NANOSECONDS.convert(options.maxWait());
    long start = System.nanoTime();
    while (true) {
      PindownException refusal = null;
      Block block = null;
      try {
        block = cutOrGrow(size);
      } catch (PindownException e) {
        // With no slab there is no buffer to wait for.
        if (!SlabSource.isLimit(e.reason()) || stock.registeredBytes() == 0) {
          throw e;
        }
        refusal = e;
      }
      if (block == null) {
        long left = patience - (System.nanoTime() - start);
        if (left <= 0) {
          throw exhausted(length, refusal);
        }
        block = await(size, Math.min(left, REGROW_NANOS));
      }
      if (block != null) {
        return block;
      }
    }
  }

  private @Nullable Block await(long size, long nanos) {
    try {
      return stock.awaitCut(size, nanos);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new PindownException(
          Reason.INTERRUPTED, "Interrupted while waiting for a pooled buffer.", e);
    }
  }

  private long sizeFor(long length) {
    if (length <= 0) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Cannot allocate " + length + " bytes from a pool: ask for at least one.");
    }
    if (length > longestBuffer) {
      throw new PindownException(
          Reason.TOO_LARGE,
          (longestBuffer == budget
                  ? "Cannot allocate %s from a pool of at most %s. Raise PoolOptions.maxBytes."
                  : "Cannot allocate %s from a pool: the device's largest region has %s. Use several buffers.")
              .formatted(Sizes.format(length), Sizes.format(longestBuffer)));
    }
    return Math.min(SizeClasses.sizeOf(length), longestBuffer);
  }

  /** Returns null if the budget is spent, and throws if the domain refuses a slab. */
  private @Nullable Block cutOrGrow(long size) {
    Block block = stock.cut(size);
    if (block == null) {
      synchronized (growth) {
        block = stock.cut(size);
        if (block == null && !stock.isClosed()) {
          block = grow(size);
        }
      }
    }
    if (block == null && stock.isClosed()) {
      throw closed("allocate from");
    }
    return block;
  }

  private @Nullable Block grow(long size) {
    long least = SizeClasses.roundUp(size, source.pageSize());
    long reserved;
    synchronized (shrinkage) {
      if (least > budget - stock.registeredBytes()) {
        // Empty slabs that are too small may be all that is in the way.
        release(empty -> empty.size() < least);
      }
      reserved = stock.registeredBytes();
    }
    if (least > budget - reserved) {
      return stock.cut(size);
    }
    Slab slab = source.make(least, budget - reserved, reserved);
    Objects.requireNonNull(slab.registration.watch()).lentBy(this::regionOf);
    Block block = stock.addAndCut(slab, size);
    synchronized (shrinkage) {
      if (sweeper == null) {
        sweeper =
            Thread.ofVirtual()
                .name("pindown-pool-sweeper")
                .inheritInheritableThreadLocals(false)
                .start(this::sweep);
      }
    }
    return block;
  }

  /**
   * Each round empties the shelves, which is how use is noticed at no cost to the fast path: a slab
   * that stays empty has not been needed since.
   */
  private void sweep() {
    long timeout = NANOSECONDS.convert(options.idleTimeout());
    while (true) {
      LockSupport.parkNanos(this, Math.max(timeout / 4, SHORTEST_SWEEP_NANOS));
      synchronized (shrinkage) {
        release(slab -> System.nanoTime() - slab.emptySince >= timeout);
        if (stock.registeredBytes() == 0) {
          sweeper = null;
          return;
        }
      }
    }
  }

  @Override
  public void trim() {
    release(_ -> true);
  }

  @Override
  public long reclaim(long bytes) {
    long[] chosen = {0};
    return release(slab -> {
      boolean wanted = chosen[0] == 0 || chosen[0] < bytes;
      chosen[0] += wanted ? slab.size() : 0;
      return wanted;
    });
  }

  private long release(Predicate<Slab> test) {
    long freed = 0;
    synchronized (shrinkage) {
      for (Slab slab : stock.removeEmpty(test)) {
        // Memory that the device may still reach is never unmapped.
        if (slab.registration.revoke()) {
          freed += slab.size();
          Disposal disposal = new Disposal();
          disposal.add(slab.pages::free);
          disposal.run();
        }
      }
    }
    return freed;
  }

  @Override
  public Arena newArena() {
    synchronized (arenas) {
      if (stock.isClosed()) {
        throw closed("open an arena on");
      }
      PoolArena arena = new PoolArena(this);
      arenas.add(arena);
      return arena;
    }
  }

  void forget(PoolArena arena) {
    synchronized (arenas) {
      arenas.remove(arena);
    }
  }

  @Override
  public Region regionOf(MemorySegment segment) {
    if (stock.isClosed()) {
      throw closed("look up a segment in");
    }
    if (!segment.scope().isAlive()) {
      throw noKeys(Reason.ARENA_CLOSED, segment, "its arena is closed. Ask while it is open.");
    }
    if (!segment.isNative() || segment.byteSize() == 0) {
      throw noKeys(
          Reason.INVALID_ARGUMENT,
          segment,
          "it is empty or on the Java heap. Pass a segment of this pool.");
    }
    Block block = stock.find(segment.address(), segment.byteSize());
    Region region = block == null ? null : SegmentRegion.of(block, segment);
    if (region == null) {
      throw noKeys(
          Reason.INVALID_ARGUMENT,
          segment,
          "it is not inside one open buffer of this pool. Keep its buffer open, or register other memory with the domain.");
    }
    return region;
  }

  @Override
  public PoolStats stats() {
    return stock.stats();
  }

  @Override
  public void close() {
    stock.close();
    long open;
    synchronized (growth) {
      synchronized (shrinkage) {
        Disposal disposal = new Disposal();
        synchronized (arenas) {
          arenas.forEach(arena -> disposal.add(arena::close));
          arenas.clear();
        }
        for (Slab slab : stock.slabs()) {
          if (slab.registration.revoke()) {
            disposal.add(slab.pages::free);
          }
        }
        // Counted only now, since revoking made the transfers let go of their buffers.
        open = stock.clear();
        disposal.run();
        LockSupport.unpark(sweeper);
      }
    }
    registrar.forget(this);
    registrar.reportOpen(open, "buffer(s) of a closed pool");
  }

  @Override
  public String toString() {
    return "RegionPool[" + stats() + "]";
  }

  private PindownException exhausted(long length, @Nullable PindownException refusal) {
    PoolStats stats = stats();
    String state =
        "Cannot allocate %s from a pool within %d ms: %d open buffer(s) take %s of its %s, and "
            .formatted(
                Sizes.format(length),
                MILLISECONDS.convert(options.maxWait()),
                stats.buffers(),
                Sizes.format(stats.usedBytes()),
                Sizes.format(stats.registeredBytes()));
    return refusal != null
        ? new PindownException(
            refusal.reason(), state + "it cannot grow. " + refusal.getMessage(), refusal)
        : new PindownException(
            Reason.POOL_EXHAUSTED,
            state
                + "it may not grow past "
                + Sizes.format(budget)
                + ". Close buffers sooner, or raise PoolOptions.maxBytes or maxWait.");
  }

  private static PindownException noKeys(Reason reason, MemorySegment segment, String why) {
    return new PindownException(
        reason,
        "Cannot give the keys of %d bytes at 0x%x: %s"
            .formatted(segment.byteSize(), segment.address(), why));
  }

  private static PindownException closed(String operation) {
    return new PindownException(
        Reason.CLOSED,
        "Cannot "
            + operation
            + " a closed pool. Keep the pool and its domain open while they are in use.");
  }
}
