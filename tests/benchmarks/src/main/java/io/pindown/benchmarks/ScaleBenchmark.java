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
import io.pindown.benchmarks.Bench.Jmh;
import io.pindown.benchmarks.Bench.Peer;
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
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * Whether one operation pays for unrelated ones. For a size of n, the domain has n endpoints with a
 * receive posted and n caches with a held entry, the device has n more domains with such a cache,
 * and n misses are blocked inside the driver. It needs a memlock limit of 64 MiB.
 */
@State(Scope.Benchmark)
@SuppressWarnings({"NullAway.Init", "MustBeClosedChecker"})
public class ScaleBenchmark {
  private static final long PAGE = 4096;

  /** The pages that the timed operations cycle through: more than any of the limits holds. */
  private static final int CYCLE = 512;

  private static final int BOUND = 16;
  private static final int SPARE_BUDGET = 64;
  private static final int SPARE_KEYS = 128;

  @Param("500")
  public int size;

  private final Arena arena = Arena.ofShared();
  private MemorySegment memory;
  private Device device;
  private Domain domain;
  private RegionCache cache;
  private RegionCache boundedCache;
  private RegionCache otherDomainsCache;
  private Domain thirdDomain;
  private final ExecutorService blockedCallers = Executors.newVirtualThreadPerTaskExecutor();
  private final Semaphore blocked = new Semaphore(0);
  private final CompletableFuture<Boolean> unblocked = new CompletableFuture<>();
  private final List<Region> held = new ArrayList<>();
  private int next;

  static void suite(Bench bench) {
    for (String method :
        List.of(
            "register",
            "miss",
            "evictAtBound",
            "evictAtBudget",
            "evictForKey",
            "closeArena",
            "closeDomain")) {
      compare(bench, method, ScaleBenchmark.class, method);
    }
  }

  /** Each size has its own JVM, or a search of the whole process would cost the same in both. */
  static void compare(Bench bench, String work, Class<?> type, String method, String... more) {
    Jmh many = bench.jmh(type, method, more);
    Jmh few = bench.jmh(type, method, more);
    many.options().param("size", "5000");
    bench.row(work + ", size 5,000", many, new Peer("size 500", 2, few));
  }

  @Setup
  public void open() {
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

  @Benchmark
  public void register() {
    domain.register(nextPage(), REMOTE_READ).close();
  }

  @Benchmark
  public void miss() {
    MemorySegment page = nextPage();
    cache.acquire(page, REMOTE_READ).close();
    cache.invalidate(page);
  }

  @Benchmark
  public void evictAtBound() {
    boundedCache.acquire(nextPage(), REMOTE_READ).close();
  }

  @Benchmark
  public void evictAtBudget() {
    cache.acquire(nextPage(), REMOTE_READ).close();
  }

  /** Idle entries soon take every spare key, so the registration evicts another domain's. */
  @Benchmark
  public void evictForKey() {
    otherDomainsCache.acquire(nextPage(), REMOTE_READ).close();
    thirdDomain.register(nextPage(), REMOTE_READ).close();
  }

  /** Closes an arena under a transfer. */
  @Benchmark
  public void closeArena() {
    try (Endpoint endpoint = domain.newEndpoint();
        Arena brief = Arena.ofShared();
        Region region = domain.register(brief.allocate(64), LOCAL_WRITE)) {
      endpoint.receive(region);
    }
  }

  @Benchmark
  public void closeDomain() {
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

  @TearDown
  public void close() {
    unblocked.complete(true);
    blockedCallers.close();
    held.forEach(Region::close);
    device.close();
    arena.close();
  }
}
