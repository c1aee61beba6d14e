package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Device;
import io.pindown.Region;
import io.pindown.RegionCache;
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

/** Acquires and closes a random 4 KiB slice of a cached region, as {@code ucx_rcache.c} does. */
@State(Scope.Benchmark)
@SuppressWarnings({"restricted", "MustBeClosedChecker", "NullAway.Init"})
public class CacheBenchmark {
  private static final long PAGE = 4096;

  /** The peer runs in batches too, so that neither side pays for its harness on each hit. */
  private static final int BATCH = 256;

  private static final int PICKS = 1 << 16;

  /** Nothing touches the memory, so it need not exist. */
  private static final long BASE = 0x7000_0000_0000L;

  /** A power of two. */
  @Param("1024")
  public int regions;

  /** Sizes from 4 KiB to 64 MiB in turn, instead of 64 KiB. */
  @Param("false")
  public boolean mixed;

  /** Each region's offset, with log2 of its pages in the low bits. */
  private long[] layout;

  private MemorySegment memory;
  private Arena arena;
  private Device device;
  private RegionCache cache;

  /** A thread's random slices, made beforehand as the peer's addresses are, and walked in turn. */
  @State(Scope.Thread)
  public static class Picks {
    private final MemorySegment[][] batches = new MemorySegment[PICKS / BATCH][BATCH];
    private int next;

    /** Rolls the peer's xorshift generator. */
    @Setup
    public void roll(CacheBenchmark cached, ThreadParams thread) {
      long x = 0x9e37_79b9_7f4a_7c15L * (thread.getThreadIndex() + 1);
      for (int i = 0; i < PICKS; i++) {
        x ^= x << 13;
        x ^= x >>> 7;
        x ^= x << 17;
        long region = cached.layout[(int) x & (cached.regions - 1)];
        long page = (x >>> 32) & ((1L << (region & 63)) - 1);
        batches[i / BATCH][i % BATCH] = cached.memory.asSlice((region & -PAGE) + page * PAGE, PAGE);
      }
      // Entries that are hit for long have been through a collection, which packs them together.
      System.gc();
    }

    MemorySegment[] next() {
      return batches[next++ & (batches.length - 1)];
    }
  }

  /** Registers every region. */
  @Setup
  public void fill() {
    arena = Arena.ofShared();
    memory = MemorySegment.ofAddress(BASE).reinterpret(1L << 40, arena, null);
    device = EmptyDriver.open();
    // The mixed regions add up to more than the default bound; a hit never looks at the bounds.
    cache =
        device
            .newDomain()
            .newCache(
                mixed ? CacheOptions.defaults().withMaxBytes(16L << 30) : CacheOptions.defaults());
    layout = new long[regions];
    long offset = 0;
    for (int i = 0; i < regions; i++) {
      int order = mixed ? i % 15 : 4;
      layout[i] = offset | order;
      cache.acquire(memory.asSlice(offset, PAGE << order), Access.LOCAL_WRITE).close();
      offset += PAGE << order;
    }
  }

  /** Refuses a run that measured anything but hits. */
  @TearDown
  public void check() {
    if (cache.stats().misses() != regions) {
      throw new IllegalStateException("Not every acquisition was a hit: " + cache.stats());
    }
    device.close();
    arena.close();
  }

  /** The usual pattern, in which the handle stays in one method. */
  @Benchmark
  @OperationsPerInvocation(BATCH)
  public void hit(Picks picks, Blackhole sink) {
    for (MemorySegment slice : picks.next()) {
      try (Region region = cache.acquire(slice, Access.LOCAL_WRITE)) {
        sink.consume(region.localKey());
      }
    }
  }

  /** The handle outlives the method, as when it is queued. */
  @Benchmark
  @OperationsPerInvocation(BATCH)
  public void escapingHit(Picks picks, Blackhole sink) {
    for (MemorySegment slice : picks.next()) {
      try (Region region = cache.acquire(slice, Access.LOCAL_WRITE)) {
        sink.consume(region);
      }
    }
  }
}
