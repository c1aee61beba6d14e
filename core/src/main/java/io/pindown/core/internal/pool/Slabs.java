package io.pindown.core.internal.pool;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.pool.Slab.State;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Reclaimers;
import io.pindown.core.internal.region.References;
import io.pindown.core.internal.region.Registrar;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The slabs of one pool, from their making to their unmapping. They are large where they can be, so
 * that registrations stay few, and smaller where a limit refuses that. The room under a memlock
 * limit cannot be known beforehand (io_uring counts it for each user), so it is found by trying.
 */
final class Slabs {
  /** A pool is not told when a limit outside it has room again, so waiters try this often. */
  static final long RETRY_GROWTH_NANOS = MILLISECONDS.toNanos(50);

  private static final long RETRY_RELEASE_NANOS = MILLISECONDS.toNanos(200);
  private static final long SHORTEST_SWEEP_NANOS = MILLISECONDS.toNanos(10);

  final SlabSizes sizes;
  final BlockAllocator allocator;
  final Set<PoolArena> arenas = ConcurrentHashMap.newKeySet();

  private final List<Slab> slabs = new CopyOnWriteArrayList<>();
  private final Sweeper sweeper = new Sweeper(this::sweep);
  private final DomainRegistrations domain;
  private final Registrar registrar;
  private final Access access;
  private final PoolOptions options;
  private final NumaPlacement placement;
  private final BiFunction<MemorySegment, Access, References> findBuffer;

  /** Whether the pages come from {@code mmap}. A device that pins nothing needs no native call. */
  private final boolean mapped;

  /** Lets one thread at a time add a slab, which then serves the others too. */
  private final Object growthLock = new Object();

  /** Held from retiring slabs until their keys are dead. */
  private final Object releaseLock = new Object();

  /** The last attempt to grow, if a limit refused it; under the growth lock. */
  private @Nullable Refusal refusal;

  /** The largest size worth trying. It doubles after a success and halves after a refusal. */
  private long sizeCeiling = Hugetlb.PAGE_SIZE;

  /** Whether the pool is closed and no slab is being made; under the release lock. */
  private boolean closing;

  /** The buffers that were open at the close and are not yet reported; under the release lock. */
  private long unreported;

  private record Refusal(long began, long ended, long slabSize, PindownException cause) {
    boolean appliesTo(long size, long since) {
      return slabSize <= size
          && began - since >= 0
          && System.nanoTime() - ended < RETRY_GROWTH_NANOS;
    }
  }

  Slabs(
      DomainRegistrations domain,
      Access access,
      PoolOptions options,
      Waiters waiters,
      BiFunction<MemorySegment, Access, References> findBuffer) {
    this.domain = domain;
    this.registrar =
        new Registrar(domain, options.name().orElseThrow(), options.sharedKeys(), false);
    this.access = access;
    this.options = options;
    this.findBuffer = findBuffer;
    Capabilities device = domain.capabilities();
    placement = NumaPlacement.of(options, device);
    mapped =
        !placement.isAnywhere()
            || (device.pinning() == Capabilities.Pinning.KERNEL && Libc.unavailable().isEmpty());
    long pageSize = mapped ? Libc.pageSize() : SizeClasses.PAGE;
    sizes = new SlabSizes(options.maxBytes(), device.maxRegionLength(), pageSize);
    allocator = new BlockAllocator(slabs, sizes, waiters);
  }

  /** Returns whether a refusal may pass once memory is given back. */
  static boolean isLimit(Reason reason) {
    return Reclaimers.isLimit(reason) || dependsOnSize(reason);
  }

  /** Returns an earlier failure as that of the present call. */
  static PindownException again(PindownException earlier) {
    return new PindownException(earlier.reason(), String.valueOf(earlier.getMessage()), earlier);
  }

  private static boolean dependsOnSize(Reason reason) {
    return switch (reason) {
      case MEMLOCK_LIMIT, BUDGET_LIMIT, TABLE_LIMIT, OUT_OF_MEMORY, TOO_LARGE -> true;
      default -> false;
    };
  }

  /**
   * Returns a block from a new slab, or from one that another thread has just added. Returns null
   * if {@code maxBytes} is reached or the pool is closed.
   *
   * @param since a recent refusal counts as this call's too, if its attempt began at this time or
   *     later. A failed registration is slow, so thousands of threads must not each repeat it.
   * @throws PindownException if the domain refuses a slab
   */
  @Nullable Block grow(long blockSize, long since) {
    synchronized (growthLock) {
      Block block = allocator.cut(blockSize);
      if (block != null || allocator.isClosed()) {
        return block;
      }
      long smallest = sizes.smallestSlab(blockSize);
      Refusal known = refusal;
      if (known != null && known.appliesTo(smallest, since)) {
        throw again(known.cause);
      }
      long poolSize = makeRoom(blockSize);
      block = allocator.cut(blockSize);
      return block != null || smallest > sizes.maxBytes - poolSize
          ? block
          : cutFromNewSlab(blockSize, poolSize);
    }
  }

  /** Releases the empty slabs that pass a test, and returns the bytes that were unpinned. */
  long release(Predicate<Slab> test) {
    synchronized (releaseLock) {
      boolean retry = true;
      try {
        long unpinned = retire(test) ? disposeRetired() : 0;
        retry = slabs.stream().anyMatch(slab -> slab.state == State.RETIRED);
        return unpinned;
      } finally {
        if (retry) {
          sweeper.runWithin(RETRY_RELEASE_NANOS);
        }
      }
    }
  }

  /** Revokes and frees every slab. Returns the number of open buffers, to one caller only. */
  long close() {
    allocator.close(null);
    synchronized (growthLock) {
      synchronized (releaseLock) {
        closing = true;
        var _ = release(_ -> false);
        if (slabs.isEmpty()) {
          sweeper.cancel();
        }
        long open = unreported;
        unreported = 0;
        return open;
      }
    }
  }

  /** Releases the empty slabs that are in the way of a new one, and returns the pool's size. */
  private long makeRoom(long blockSize) {
    long smallest = sizes.smallestSlab(blockSize);
    synchronized (releaseLock) {
      boolean full = smallest > sizes.maxBytes - allocator.registeredBytes();
      var _ =
          release(
              slab -> (full && slab.size() < smallest) || allocator.shouldReplace(slab, blockSize));
      return allocator.registeredBytes();
    }
  }

  private @Nullable Block cutFromNewSlab(long blockSize, long poolSize) {
    long began = System.nanoTime();
    refusal = null;
    long smallest = sizes.smallestSlab(blockSize);
    long limit = sizes.preferredSlab(blockSize, poolSize, sizeCeiling, domain.budget);
    while (true) {
      long size = sizes.fit(limit, blockSize);
      try {
        Slab slab = newSlab(size, size == smallest);
        sizeCeiling = Math.max(sizeCeiling, 2 * Math.min(limit, SlabSizes.LARGEST_SHARED));
        return allocator.addAndCut(slab, blockSize);
      } catch (PindownException e) {
        long half = Long.highestOneBit(size - 1);
        if (dependsOnSize(e.reason())) {
          sizeCeiling = Math.min(sizeCeiling, half);
        }
        if (!dependsOnSize(e.reason()) || size == smallest) {
          refusal = isLimit(e.reason()) ? new Refusal(began, System.nanoTime(), smallest, e) : null;
          throw e;
        }
        limit = Math.max(half, smallest);
      }
    }
  }

  private Slab newSlab(long size, boolean smallest) {
    SlabMemory memory = new SlabMemory();
    Slab slab = null;
    try {
      if (mapped) {
        memory.map(size, options.hugePages(), placement);
      } else {
        memory.allocate(size, sizes.pageSize);
      }
      Registration registration = register(memory.segment(), smallest);
      Slab made = new Slab(memory, registration);
      slab = made;
      Objects.requireNonNull(registration.watch()).setPool(findBuffer);
      slabs.add(made);
      registration.addUser(() -> noticeRevocation(made));
      if (!registration.isLive()) {
        noticeRevocation(made);
      }
      scheduleSweep();
      return made;
    } catch (Throwable e) {
      if (slab != null) {
        slab.state = State.RETIRED;
      }
      // Ending the scope revokes the registration, if it came to one.
      if (memory.endScope()) {
        memory.free();
      }
      throw e;
    }
  }

  /**
   * A slab that is larger than is needed now must not evict others' idle memory to get its bytes.
   * It may evict to get a key or a mapping, as a smaller slab would need those too.
   */
  private Registration register(MemorySegment pages, boolean smallest) {
    RegionRequest request = registrar.validate(pages, access, RegisterOptions.defaults());
    if (!smallest) {
      try {
        return registrar.register(pages, request);
      } catch (PindownException e) {
        if (!isLimit(e.reason()) || dependsOnSize(e.reason())) {
          throw e;
        }
      }
    }
    return registrar.registerOrEvict(pages, request);
  }

  /** Closes the allocator if a slab in use was revoked, as when the device is lost. */
  private void noticeRevocation(Slab slab) {
    State state = slab.state;
    if ((state == State.NEW || state == State.IN_USE) && !allocator.isClosed()) {
      allocator.close(slab.registration.death());
      sweeper.runWithin(0);
    }
  }

  private void scheduleSweep() {
    long timeout = NANOSECONDS.convert(options.idleTimeout());
    sweeper.runWithin(Math.max(timeout / 4, SHORTEST_SWEEP_NANOS));
  }

  /**
   * Each sweep empties the free lists, which is how use is noticed at no cost to the fast path: a
   * slab that then stays empty has not been needed since.
   */
  private void sweep() {
    long timeout = allocator.isClosed() ? 0 : NANOSECONDS.convert(options.idleTimeout());
    var _ = release(slab -> System.nanoTime() - slab.emptySince >= timeout);
    if (!slabs.isEmpty()) {
      scheduleSweep();
    }
  }

  /** Retires the empty slabs that pass, or all at the close. Returns whether they may go now. */
  private boolean retire(Predicate<Slab> test) {
    if (!closing) {
      allocator.retireEmpty(test);
      return true;
    }
    for (Slab slab : slabs) {
      slab.state = State.RETIRED;
      slab.registration.revoke();
    }
    unreported += allocator.clear();
    // An arena's segments do not have their slab's scope, so no slab may go before the arenas.
    return closeArenas();
  }

  /** Takes the retired slabs as far as they can go now. Returns the bytes that were unpinned. */
  private long disposeRetired() {
    long unpinned = 0;
    for (Slab slab : slabs) {
      if (slab.state == State.RETIRED) {
        unpinned += dispose(slab);
      }
    }
    slabs.removeIf(slab -> slab.state == State.RELEASED);
    return unpinned;
  }

  /** Returns false if one stays open, because a channel or a native call is using it. */
  private boolean closeArenas() {
    for (PoolArena arena : arenas) {
      try {
        arena.close();
      } catch (RuntimeException e) {
        if (!arena.scope().isAlive()) {
          Telemetry.cannot("run a cleanup action of a pool's arena", e);
        }
      }
    }
    return arenas.stream().noneMatch(arena -> arena.scope().isAlive());
  }

  private static long dispose(Slab slab) {
    long unpinned = slab.registration.isLive() ? slab.size() : 0;
    if (!slab.registration.revoke()) {
      // Memory that the device may still reach is never unmapped.
      return 0;
    }
    if (slab.memory.endScope()) {
      // Set first: the last open buffer may be closing now, and one of the two must see the other.
      slab.state = State.RELEASED;
      slab.unmapUnlessHeld();
    }
    return unpinned;
  }
}
