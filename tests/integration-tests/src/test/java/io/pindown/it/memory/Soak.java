package io.pindown.it.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.Domain;
import io.pindown.PoolOptions;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.ffi.internal.os.Mapping;
import io.pindown.ffi.internal.os.MappingDetail;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.testsupport.FakeEfa;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** Eight threads work on shared arenas and close them under each other; then all is counted. */
public final class Soak {
  private static final int THREADS = 8;
  private static final int ARENAS = 6;
  private static final int WARM_UP = 4000;

  /** The JVM maps more class metadata and code as it runs. A leak would add thousands. */
  private static final int JVM_MAPPINGS = 16;

  private Soak() {}

  private static long pinnedBytes() {
    return Memlock.current().pinned() + FakeEfa.pinnedBytes();
  }

  private record Census(long pinned, int descriptors, long flagged, int mappings) {
    static Census take() {
      return new Census(
          pinnedBytes(),
          new File("/proc/self/fd").list().length,
          MappingDetail.overlapping(0, -1).stream().filter(MappingDetail::dontFork).count(),
          Mapping.overlapping(0, -1).size());
    }
  }

  /** Takes a device and a number of operations. */
  public static void main(String[] arguments) throws Exception {
    ExecutorService threads =
        Executors.newFixedThreadPool(THREADS, Thread.ofPlatform().daemon().factory());
    // Loads the classes and starts the threads, which are not Pindown's to give back.
    run(threads, arguments[0], WARM_UP);
    Census before = Census.take();
    Map<String, Long> counts = run(threads, arguments[0], Integer.parseInt(arguments[1]));
    Census after = Census.take();
    System.out.println(counts + "\nbefore " + before + "\nafter  " + after);

    boolean pins = !arguments[0].startsWith("fabric:tcp");
    assertThat(counts.get("highest VmPin") > before.pinned).as("pinned").isEqualTo(pins);
    assertThat(counts)
        .containsKeys(
            "verified transfers",
            "arenas closed",
            "overtaken by a close",
            "atomic operations",
            "with immediate data",
            "through a work queue");
    assertThat(after.pinned).isEqualTo(before.pinned).isZero();
    assertThat(after.descriptors).isEqualTo(before.descriptors);
    assertThat(after.flagged).isEqualTo(before.flagged).isZero();
    assertThat(after.mappings).isLessThanOrEqualTo(before.mappings + JVM_MAPPINGS);
  }

  private static Map<String, Long> run(ExecutorService threads, String device, int operations)
      throws Exception {
    Map<String, Long> counts = new TreeMap<>();
    try (Loopback loop = new Loopback(device)) {
      Domain domain = loop.domain;
      AtomicReferenceArray<SoakWorker.Block> blocks = new AtomicReferenceArray<>(ARENAS);
      for (int i = 0; i < ARENAS; i++) {
        blocks.set(i, SoakWorker.Block.create(i));
      }
      PoolOptions small =
          PoolOptions.defaults()
              .withMaxBytes(2 << 20)
              .withHugePages(false)
              .withMaxWait(Loopback.WAIT);
      try (RegionCache cache = domain.newCache(CacheOptions.defaults().withMaxEntries(48));
          RegionPool pool = domain.newPool(Access.REMOTE_WRITE, small)) {
        List<Future<Map<String, Long>>> workers = new ArrayList<>();
        CountDownLatch done = new CountDownLatch(THREADS);
        for (int i = 0; i < THREADS; i++) {
          SoakWorker worker = new SoakWorker(domain, cache, pool, blocks, i);
          int share = (operations + i) / THREADS;
          workers.add(
              threads.submit(() -> {
                try {
                  return worker.run(share);
                } finally {
                  done.countDown();
                }
              }));
        }
        do {
          counts.merge("highest VmPin", pinnedBytes(), Math::max);
        } while (!done.await(20, TimeUnit.MILLISECONDS));
        for (Future<Map<String, Long>> worker : workers) {
          worker.get().forEach((what, count) -> counts.merge(what, count, Long::sum));
        }
        for (int i = 0; i < ARENAS; i++) {
          blocks.get(i).arena().close();
        }
      }
      // Before the domain closes, which would hide a leak.
      assertThat(domain.stats().registrations()).isZero();
      assertThat(domain.stats().registeredBytes()).isZero();
      assertThat(pinnedBytes()).isZero();
    }
    return counts;
  }
}
