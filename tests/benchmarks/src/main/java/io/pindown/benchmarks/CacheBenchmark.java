package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.benchmarks.Bench.Jmh;
import io.pindown.benchmarks.Bench.Peer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.Blackhole;
import org.openjdk.jmh.infra.ThreadParams;

/**
 * Acquires and closes a random 4 KiB of a cached region, as {@code ucx_rcache.c} does. The regions
 * have gaps between them, another thread has filled the cache, and no collection is forced.
 */
@State(Scope.Benchmark)
@SuppressWarnings({"restricted", "MustBeClosedChecker", "NullAway.Init"})
public class CacheBenchmark {
  private static final long PAGE = 4096;

  /** The peer runs in batches too, so that neither side pays for its harness on each hit. */
  private static final int BATCH = 256;

  /** Nothing touches the memory, so it need not exist. */
  private static final long BASE = 0x7000_0000_0000L;

  /** A power of two. */
  @Param("1024")
  public int regions;

  /** Sizes from 4 KiB to 128 MiB in turn, instead of 64 KiB. */
  @Param("false")
  public boolean mixed;

  // Region i starts at i << strideShift, and has 1 << (leastOrder + (i & orderMask)) pages.
  private int strideShift;
  private int leastOrder;
  private int orderMask;

  private MemorySegment memory;

  private RegionCache cache;

  /** A thread's xorshift generator, which gives the same picks as the peer's. */
  @State(Scope.Thread)
  public static class Picks {
    private long random;

    @Setup
    public void seed(ThreadParams thread) {
      random = 0x9e37_79b9_7f4a_7c15L * (thread.getThreadIndex() + 1);
    }

    long nextOffset(CacheBenchmark layout) {
      long x = random;
      x ^= x << 13;
      x ^= x >>> 7;
      x ^= x << 17;
      random = x;
      long region = x & (layout.regions - 1);
      long page = (x >>> 32) & (layout.pagesOf(region) - 1);
      return (region << layout.strideShift) + page * PAGE;
    }
  }

  static void suite(Bench bench) throws Exception {
    String include = "-I" + System.getenv("UCX_HOME") + "/include";
    String lib = System.getenv("UCX_HOME") + "/lib";
    String ucx =
        Programs.compile("ucx_rcache.c", include, "-L" + lib, "-Wl,-rpath," + lib, "-lucs");
    for (int threads = 1; threads <= 2; threads++) {
      double limit = threads == 1 ? 0.75 : 0.33;
      Jmh hit = bench.jmh(CacheBenchmark.class, "hit").threads(threads);
      Jmh sliced = bench.jmh(CacheBenchmark.class, "slicedHit").threads(threads);
      for (int regions : new int[] {1, 1024, 32_768}) {
        String load = "hit, threads=" + threads + ", regions=" + regions;
        var theirs = bench.c(ucx, regions, 0, threads);
        bench.row(load, hit.param("regions", regions), new Peer("UCX", limit, theirs));
        bench.row("sliced " + load, sliced.param("regions", regions), new Peer("UCX", 1, theirs));
      }
      Peer theirs = new Peer("UCX", limit, bench.c(ucx, 1024, 1, threads));
      bench.row("hit, threads=" + threads + ", mixed", hit.param("mixed", true), theirs);
    }
  }

  private long pagesOf(long region) {
    return 1L << (leastOrder + (region & orderMask));
  }

  /** Registers every region, on a thread that then ends. */
  @Setup
  public void fill() throws InterruptedException {
    orderMask = mixed ? 15 : 0;
    leastOrder = mixed ? 0 : 4;
    strideShift = 13 + leastOrder + orderMask;

    memory = MemorySegment.ofAddress(BASE).reinterpret(1L << 40, Arena.ofShared(), null);

    // The mixed regions add up to more than the default bound; a hit never looks at the bounds.
    CacheOptions options = CacheOptions.defaults();
    cache =
        EmptyDriver.open().newDomain().newCache(mixed ? options.withMaxBytes(16L << 30) : options);
    Thread.ofPlatform().start(this::registerAll).join();
  }

  private void registerAll() {
    for (long region = 0; region < regions; region++) {
      long length = pagesOf(region) * PAGE;
      cache.acquire(memory, region << strideShift, length, Access.LOCAL_WRITE).close();
    }
  }

  @TearDown
  public void check() {
    Bench.require(cache.stats().misses() == regions, "only hits");
  }

  /** The use that the guide shows, in which the handle stays in one method. */
  @Benchmark
  @OperationsPerInvocation(BATCH)
  public void hit(Picks picks, Blackhole sink) {
    for (int i = 0; i < BATCH; i++) {
      try (Region region =
          cache.acquire(memory, picks.nextOffset(this), PAGE, Access.LOCAL_WRITE)) {
        sink.consume(region.localKey());
      }
    }
  }

  /** The same, with a slice that is made on the spot. */
  @Benchmark
  @OperationsPerInvocation(BATCH)
  public void slicedHit(Picks picks, Blackhole sink) {
    for (int i = 0; i < BATCH; i++) {
      MemorySegment slice = memory.asSlice(picks.nextOffset(this), PAGE);
      try (Region region = cache.acquire(slice, Access.LOCAL_WRITE)) {
        sink.consume(region.localKey());
      }
    }
  }
}
