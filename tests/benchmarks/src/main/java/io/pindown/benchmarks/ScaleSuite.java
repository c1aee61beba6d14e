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
import io.pindown.benchmarks.Bench.Peer;
import io.pindown.benchmarks.Prepared.Operation;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.Faults;
import io.pindown.driver.sim.SimulatorDriver;
import java.io.Serializable;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;

/**
 * Whether one operation pays for unrelated ones. For a size of n, the domain has n endpoints with a
 * receive posted and n caches with a held entry, the device has n more domains with such a cache,
 * and n misses are blocked inside the driver. It needs a memlock limit of 64 MiB.
 */
@SuppressWarnings("MustBeClosedChecker")
final class ScaleSuite {
  private static final long PAGE = 4096;

  /** The pages that the timed operations cycle through: more than any of the limits holds. */
  private static final int CYCLE = 512;

  private static final int BOUND = 16;
  private static final int SPARE_BUDGET = 64;
  private static final int SPARE_KEYS = 128;

  interface Sized extends Serializable {
    Operation among(int size);
  }

  private final MemorySegment memory;
  private final Device device;
  private final Domain domain;
  private final RegionCache cache;
  private final RegionCache boundedCache;
  private final RegionCache otherDomainsCache;
  private final Domain thirdDomain;
  private final Semaphore blocked = new Semaphore(0);
  private final List<Region> held = new ArrayList<>();
  private int next;

  private ScaleSuite(int size) {
    memory = Arena.ofShared().allocate(2 * PAGE * (CYCLE + size + 1), PAGE);
    var simulator = new SimulatorDriver().withFaults(this::blockVirtualThreads);
    int regions = 2 * size + 1;
    String name = "sim?table=false&maxRegions=" + (regions + SPARE_KEYS);
    device = PindownBuilder.empty().driver(simulator).build().open(name);
    domain =
        device.newDomain(
            DomainOptions.defaults().withMaxPinnedBytes((regions + SPARE_BUDGET) * PAGE));
    cache = domain.newCache();
    boundedCache = domain.newCache(CacheOptions.defaults().withMaxEntries(BOUND));
    otherDomainsCache = device.newDomain().newCache();
    thirdDomain = device.newDomain();
    MemorySegment shared = page(CYCLE + size);
    held.add(domain.register(shared, LOCAL_WRITE));
    for (int i = 0; i < size; i++) {
      domain.newEndpoint().receive(held.getFirst());
      held.add(domain.newCache().acquire(shared, REMOTE_READ));
      held.add(device.newDomain().newCache().acquire(shared, REMOTE_READ));
      MemorySegment own = page(CYCLE + i);
      Thread.startVirtualThread(() -> cache.acquire(own, REMOTE_READ).close());
    }
    blocked.acquireUninterruptibly(size);
  }

  static void suite(Bench bench) throws Exception {
    compare(bench, "register", size -> new ScaleSuite(size)::register);
    compare(bench, "miss", size -> new ScaleSuite(size)::miss);
    compare(bench, "evictAtBound", size -> new ScaleSuite(size)::evictAtBound);
    compare(bench, "evictAtBudget", size -> new ScaleSuite(size)::evictAtBudget);
    compare(bench, "evictForKey", size -> new ScaleSuite(size)::evictForKey);
    compare(bench, "closeArena", size -> new ScaleSuite(size)::closeArena);
    compare(bench, "closeDomain", size -> new ScaleSuite(size)::closeDomain);
  }

  /** Each size has its own JVM, or a search of the whole process would cost the same in both. */
  static void compare(Bench bench, String work, Sized sized) throws Exception {
    Peer few = new Peer("size 500", 2, bench.jmh(() -> sized.among(500)));
    bench.row(work + ", size 5,000", bench.jmh(() -> sized.among(5000)), few);
  }

  private void blockVirtualThreads(Faults.Step step) {
    if (step == Faults.Step.PIN && Thread.currentThread().isVirtual()) {
      blocked.release();
      new Semaphore(0).acquireUninterruptibly();
    }
  }

  private void register() {
    domain.register(nextPage(), REMOTE_READ).close();
  }

  private void miss() {
    MemorySegment page = nextPage();
    cache.acquire(page, REMOTE_READ).close();
    cache.invalidate(page);
  }

  private void evictAtBound() {
    boundedCache.acquire(nextPage(), REMOTE_READ).close();
  }

  private void evictAtBudget() {
    cache.acquire(nextPage(), REMOTE_READ).close();
  }

  /** Idle entries soon take every spare key, so the registration evicts another domain's. */
  private void evictForKey() {
    otherDomainsCache.acquire(nextPage(), REMOTE_READ).close();
    thirdDomain.register(nextPage(), REMOTE_READ).close();
  }

  /** Closes an arena under a transfer. */
  private void closeArena() {
    try (Endpoint endpoint = domain.newEndpoint();
        Arena brief = Arena.ofShared();
        Region region = domain.register(brief.allocate(64), LOCAL_WRITE)) {
      endpoint.receive(region);
    }
  }

  private void closeDomain() {
    try (Domain brief = device.newDomain();
        Region region = brief.newCache().acquire(nextPage(), LOCAL_WRITE)) {
      brief.newEndpoint().receive(region);
    }
  }

  private MemorySegment nextPage() {
    return page(next++ & (CYCLE - 1));
  }

  private MemorySegment page(int index) {
    return memory.asSlice(2 * PAGE * index, PAGE);
  }
}
