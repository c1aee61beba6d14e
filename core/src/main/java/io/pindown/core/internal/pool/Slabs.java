package io.pindown.core.internal.pool;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.core.internal.pool.Slab.State;
import io.pindown.core.internal.pool.Sweeper.Outcome;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The slabs of one pool, from their making to their unmapping. */
final class Slabs {
  /** Nothing tells a pool when a limit outside it has room again, so waiters try this often. */
  static final long RETRY_GROWTH_NANOS = MILLISECONDS.toNanos(50);

  private final List<Slab> slabs = new CopyOnWriteArrayList<>();
  private final SlabFactory factory;
  private final SlabSizes sizes;
  private final BlockAllocator allocator;
  private final PoolArenas arenas;
  private final Function<MemorySegment, Region> findBuffer;
  private final long idleTimeoutNanos;
  private final Sweeper sweeper;

  /** Lets one thread at a time add a slab, which then serves the others too. */
  private final Object growthLock = new Object();

  /** Held from retiring slabs until their keys are dead. */
  private final Object releaseLock = new Object();

  /** The last attempt to grow, if a limit refused it; under the growth lock. */
  private @Nullable Refusal refusal;

  private volatile boolean growing;

  /** Keys that died without the pool's doing, which means that the device is lost. */
  private volatile @Nullable Registration lostKeys;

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
      SlabFactory factory,
      BlockAllocator allocator,
      PoolArenas arenas,
      Function<MemorySegment, Region> findBuffer,
      long idleTimeoutNanos) {
    this.factory = factory;
    this.sizes = factory.sizes;
    this.allocator = allocator;
    this.arenas = arenas;
    this.findBuffer = findBuffer;
    this.idleTimeoutNanos = idleTimeoutNanos;
    this.sweeper = new Sweeper(idleTimeoutNanos, this::sweep);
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
        throw new PindownException(known.cause.reason(), messageOf(known.cause), known.cause);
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
      boolean finished = false;
      try {
        allocator.retireEmpty(slabs, test);
        long unpinned = disposeRetired();
        finished = !has(State.RETIRED);
        return unpinned;
      } finally {
        if (!finished) {
          sweeper.wake();
        }
      }
    }
  }

  /** Revokes and frees every slab. Returns the number of open buffers, to one caller only. */
  long close() {
    allocator.close();
    synchronized (growthLock) {
      synchronized (releaseLock) {
        closing = true;
        try {
          var _ = disposeRetired();
        } finally {
          sweeper.wake();
        }
        long open = unreported;
        unreported = 0;
        return open;
      }
    }
  }

  /** Explains why the allocator is closed; {@code operation} completes "Cannot ... a pool". */
  PindownException closedFailure(String operation) {
    Registration lost = lostKeys;
    return lost != null ? lost.death() : PoolErrors.closed(operation);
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
    growing = true;
    Slab slab = null;
    try {
      sweeper.ensureRunning();
      slab = factory.make(blockSize, poolSize, this::adopt);
      return allocator.addAndCut(slab, blockSize);
    } catch (PindownException e) {
      if (SlabFactory.isLimit(e.reason())) {
        refusal = new Refusal(began, System.nanoTime(), sizes.smallestSlab(blockSize), e);
      }
      throw e;
    } finally {
      if (slab != null && slab.state == State.NEW) {
        slab.state = State.RETIRED;
        sweeper.wake();
      }
      growing = false;
    }
  }

  private Slab adopt(SlabMemory memory, Registration registration) {
    Objects.requireNonNull(registration.watch()).setPool(findBuffer);
    Slab slab = new Slab(memory, registration, this::unmap);
    Runnable onRevoke = () -> noticeLoss(slab);
    slabs.add(slab);
    registration.onRevoke(onRevoke);
    if (!registration.isLive()) {
      noticeLoss(slab);
    }
    return slab;
  }

  /** Stops handing out buffers whose keys are dead, and has the empty slabs freed. */
  private void noticeLoss(Slab revoked) {
    State state = revoked.state;
    if ((state == State.NEW || state == State.IN_USE) && !allocator.isClosed()) {
      lostKeys = revoked.registration;
      allocator.close();
      sweeper.wake();
    }
  }

  /**
   * Each round empties the free lists, which is how use is noticed at no cost to the fast path: a
   * slab that then stays empty has not been needed since.
   */
  private Outcome sweep() {
    synchronized (releaseLock) {
      boolean wasGrowing = growing;
      long timeout = allocator.isClosed() ? 0 : idleTimeoutNanos;
      allocator.retireEmpty(slabs, slab -> System.nanoTime() - slab.emptySince >= timeout);
      var _ = disposeRetired();
      if (has(State.RETIRED)) {
        return Outcome.RETRY;
      }
      return wasGrowing || has(State.IN_USE) ? Outcome.WATCH : Outcome.DONE;
    }
  }

  /** Takes the retired slabs as far as they can go now. Returns the bytes that were unpinned. */
  private long disposeRetired() {
    if (closing) {
      retireAll();
      // An arena's segments do not have their slab's scope, so no slab may go before the arenas.
      if (!arenas.closeAll()) {
        return 0;
      }
    }
    long unpinned = 0;
    for (Slab slab : slabs) {
      if (slab.state == State.RETIRED) {
        unpinned += dispose(slab);
      }
    }
    slabs.removeIf(slab -> slab.state == State.FREED);
    return unpinned;
  }

  private void retireAll() {
    for (Slab slab : slabs) {
      slab.registration.revoke();
    }
    unreported += allocator.clear();
    for (Slab slab : slabs) {
      if (slab.state == State.IN_USE) {
        slab.state = State.RETIRED;
      }
    }
  }

  private long dispose(Slab slab) {
    long unpinned = slab.registration.isLive() ? slab.size() : 0;
    if (!slab.registration.revoke()) {
      // Memory that the device may still reach is never unmapped.
      Runnable retry = () -> retireAgain(slab);
      slab.state = State.STUCK;
      slab.registration.whenDeregistered(retry);
      return 0;
    }
    if (slab.memory.endScope()) {
      // Set first: the last open buffer may be closing now, and one of the two must see the other.
      slab.state = State.KEPT_MAPPED;
      slab.unmapUnlessHeld();
    }
    return unpinned;
  }

  private void retireAgain(Slab slab) {
    leaveToSweeper(slab);
    if (!Thread.holdsLock(releaseLock)) {
      var _ = release(_ -> false);
    }
  }

  private void leaveToSweeper(Slab slab) {
    slab.state = State.RETIRED;
    sweeper.ensureRunning();
    sweeper.wake();
  }

  /** It takes none of the pool's locks, since the data path may call it as a transfer ends. */
  private void unmap(Slab slab) {
    try {
      slab.memory.free();
      slab.state = State.FREED;
    } catch (Throwable e) {
      leaveToSweeper(slab);
      throw e;
    }
  }

  private boolean has(State state) {
    return slabs.stream().anyMatch(slab -> slab.state == state);
  }

  private static String messageOf(PindownException cause) {
    return Objects.requireNonNullElse(cause.getMessage(), "");
  }
}
