package io.pindown.it.limits;

import static io.pindown.Access.LOCAL_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Threads, caches and pools that compete for one limit. */
class SharedLimitsTest {
  private static final long STRIDE = 64 << 10;

  private static Device open(String options) {
    return Pindown.load().open("sim?pinning=none&" + options);
  }

  private static void cacheBytes(RegionCache cache, MemorySegment memory, int count) {
    for (int i = 0; i < count; i++) {
      cache.acquire(memory.asSlice(i * STRIDE, 1), LOCAL_WRITE).close();
    }
  }

  @Test
  void threadsThatHoldFewerKeysThanThereAreNeverRunOut()
      throws InterruptedException, ExecutionException {
    try (Device device = open("maxRegions=5");
        Arena arena = Arena.ofShared();
        ExecutorService threads = Executors.newFixedThreadPool(4)) {
      MemorySegment memory = arena.allocate(64 * STRIDE);
      List<RegionCache> caches =
          List.of(device.newDomain().newCache(), device.newDomain().newCache());
      List<Callable<Long>> workers =
          IntStream.range(0, 4)
              .<Callable<Long>>mapToObj(
                  seed -> () -> churn(caches.get(seed % 2), memory, new Random(seed)))
              .toList();
      for (Future<Long> evictions : threads.invokeAll(workers)) {
        assertThat(evictions.get()).isGreaterThan(100);
      }
    }
  }

  private static long churn(RegionCache cache, MemorySegment memory, Random random) {
    for (int i = 0; i < 1_500; i++) {
      cache
          .acquire(
              memory.asSlice(random.nextInt(64) * STRIDE, 1 + random.nextLong(STRIDE)), LOCAL_WRITE)
          .close();
    }
    return cache.stats().evictions();
  }

  @Test
  void aMissingKeyCostsOneEntryHoweverLongTheRequest() {
    try (Device device = open("maxRegions=10");
        Arena arena = Arena.ofShared()) {
      RegionCache cache = device.newDomain().newCache();
      cacheBytes(cache, arena.allocate(10 * STRIDE), 10);
      cache.acquire(arena.allocate(1 << 20), LOCAL_WRITE).close();

      assertThat(cache.stats().evictions()).isOne();
    }
  }

  @Test
  void aPoolNeitherEvictsForASlabThatItOnlyWishesNorTakesTheWholeBudget() {
    try (Device device = open("");
        Arena arena = Arena.ofShared()) {
      DomainOptions budget = DomainOptions.defaults().withMaxPinnedBytes(2 << 20);
      Domain crowded = device.newDomain(budget);
      RegionCache cache = crowded.newCache();
      MemorySegment memory = arena.allocate(512 * STRIDE);
      for (int i = 0; crowded.stats().pinnedBytes() < 7 << 18; i++) {
        cache.acquire(memory.asSlice(i * STRIDE, 1), LOCAL_WRITE).close();
      }
      crowded.newPool(LOCAL_WRITE).allocate(64).close();
      assertThat(cache.stats().evictions()).isZero();

      Domain empty = device.newDomain(budget);
      try (RegionPool pool = empty.newPool(LOCAL_WRITE);
          Region _ = pool.allocate(64)) {
        assertThat(empty.stats().pinnedBytes()).isLessThanOrEqualTo(1 << 19);
      }
    }
  }
}
