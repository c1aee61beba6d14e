package io.pindown.benchmarks;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;

import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.SimulatorDriver;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/**
 * A simulated device that is busy with unrelated things, and the operations that {@link ScaleSuite}
 * times on it. For a size of n, the domain under test has n endpoints with a receive posted and n
 * caches with a held entry, the device has n more domains with such a cache, and n misses of the
 * cache under test are blocked inside the driver. It needs a memlock limit of 64 MiB. Each {@code
 * time} method returns nanoseconds.
 */
final class Crowd implements AutoCloseable {
  private static final long PAGE = 4096;

  /** The pages that the timed operations cycle through: more than any of the limits holds. */
  private static final int CYCLE = 512;

  private static final int BOUND = 16;
  private static final int SPARE_BUDGET = 64;
  private static final int SPARE_KEYS = 128;

  private final Arena arena = Arena.ofShared();
  private final MemorySegment memory;
  private final Device device;
  private final Domain domain;
  private final RegionCache cache;
  private final RegionCache boundedCache;
  private final RegionCache otherDomainsCache;
  private final Domain thirdDomain;
  private final ExecutorService blockedCallers = Executors.newVirtualThreadPerTaskExecutor();
  private final Semaphore blocked = new Semaphore(0);
  private final CompletableFuture<Boolean> unblocked = new CompletableFuture<>();
  private final List<Region> held = new ArrayList<>();
  private int next;

  Crowd(int size) {
    memory = arena.allocate(2 * PAGE * (CYCLE + size + 1), PAGE);
    device =
        PindownBuilder.empty()
            .driver(new SimulatorDriver().withFaults(this::blockVirtualThreads))
            .build()
            .open("sim?table=false&maxRegions=" + (2 * size + 1 + SPARE_KEYS));
    domain =
        device.newDomain(
            DomainOptions.defaults().withMaxPinnedBytes((2L * size + 1 + SPARE_BUDGET) * PAGE));
    cache = domain.newCache();
    boundedCache = domain.newCache(CacheOptions.defaults().withMaxEntries(BOUND));
    otherDomainsCache = device.newDomain().newCache();
    thirdDomain = device.newDomain();
    MemorySegment shared = page(CYCLE + size);
    Region target = domain.register(shared, LOCAL_WRITE);
    held.add(target);
    for (int i = 0; i < size; i++) {
      domain.newEndpoint().receive(target);
      held.add(domain.newCache().acquire(shared, REMOTE_READ));
      held.add(device.newDomain().newCache().acquire(shared, REMOTE_READ));
      MemorySegment own = page(CYCLE + i);
      blockedCallers.execute(() -> missUntilUnblocked(own));
    }
    blocked.acquireUninterruptibly(size);
  }

  private void blockVirtualThreads(Faults.Step step) {
    if (step == Faults.Step.PIN && Thread.currentThread().isVirtual()) {
      blocked.release();
      unblocked.join();
      throw new IllegalStateException("The benchmark is over.");
    }
  }

  private void missUntilUnblocked(MemorySegment segment) {
    try {
      cache.acquire(segment, REMOTE_READ).close();
    } catch (RuntimeException e) {
      if (!unblocked.isDone()) {
        throw e;
      }
    }
  }

  long timeRegister() {
    MemorySegment page = nextPage();
    long start = System.nanoTime();
    domain.register(page, REMOTE_READ).close();
    return System.nanoTime() - start;
  }

  long timeMiss() {
    MemorySegment page = nextPage();
    long nanos = timeAcquire(cache, page);
    cache.invalidate(page);
    return nanos;
  }

  long timeEvictionAtBound() {
    return timeAcquire(boundedCache, nextPage());
  }

  long timeEvictionAtBudget() {
    return timeAcquire(cache, nextPage());
  }

  long timeEvictionForKey() {
    long evictions = otherDomainsCache.stats().evictions();
    do {
      otherDomainsCache.acquire(nextPage(), REMOTE_READ).close();
    } while (otherDomainsCache.stats().evictions() == evictions);
    // Idle entries now take every spare key.
    MemorySegment page = nextPage();
    long start = System.nanoTime();
    thirdDomain.register(page, REMOTE_READ).close();
    return System.nanoTime() - start;
  }

  @SuppressWarnings("MustBeClosedChecker") // The close is what is timed.
  long timeArenaClose() {
    try (Endpoint endpoint = domain.newEndpoint()) {
      Arena brief = Arena.ofConfined();
      try (Region region = domain.register(brief.allocate(64), LOCAL_WRITE)) {
        endpoint.receive(region);
      }
      long start = System.nanoTime();
      brief.close();
      return System.nanoTime() - start;
    }
  }

  long timeDomainClose() {
    Domain brief = device.newDomain();
    try (Region region = brief.newCache().acquire(nextPage(), LOCAL_WRITE)) {
      brief.newEndpoint().receive(region);
    }
    long start = System.nanoTime();
    brief.close();
    return System.nanoTime() - start;
  }

  /** Leaves the limits as they were before a series of operations. */
  void dropIdleEntries() {
    MemorySegment cycled = memory.asSlice(0, 2 * PAGE * CYCLE);
    List.of(cache, boundedCache, otherDomainsCache).forEach(each -> each.invalidate(cycled));
  }

  private static long timeAcquire(RegionCache from, MemorySegment page) {
    long start = System.nanoTime();
    from.acquire(page, REMOTE_READ).close();
    return System.nanoTime() - start;
  }

  private MemorySegment nextPage() {
    return page(next++ % CYCLE);
  }

  private MemorySegment page(int index) {
    return memory.asSlice(2 * PAGE * index, PAGE);
  }

  @Override
  public void close() {
    unblocked.complete(true);
    blockedCallers.close();
    held.forEach(Region::close);
    device.close();
    arena.close();
  }
}
