package io.pindown.core;

import static io.pindown.Access.REMOTE_READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.CacheOptions;
import io.pindown.CacheStats;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

@SuppressWarnings("restricted")
class CacheThreadsTest extends OnRecordingDriver {
  private static final int THREADS = 4;
  private static final int STEPS = 20_000;

  private final MemorySegment memory =
      MemorySegment.ofAddress(1L << 40).reinterpret(1L << 40, arena, null);
  private final RegionCache cache = domain.newCache(CacheOptions.defaults().withMaxEntries(48));

  @Test
  void underChurnEachRegionHasALiveKeyOverItsBytesAndEveryCallIsCounted() {
    List<CompletableFuture<Void>> workers =
        IntStream.range(0, THREADS)
            .mapToObj(seed ->
                CompletableFuture.runAsync(
                    () -> churn(new Random(seed)), Thread.ofPlatform()::start))
            .toList();
    workers.forEach(CompletableFuture::join);

    CacheStats stats = cache.stats();
    assertThat(stats.hits() + stats.misses()).isEqualTo(THREADS * STEPS);
    assertThat(stats.hits()).isGreaterThan(STEPS);
    assertThat(stats.evictions()).isPositive();
    assertThat(driver.live).hasSize((int) stats.entries());
  }

  /** Uses 64 ranges: some share a page, and some share a place in the page table. */
  private void churn(Random random) {
    for (int step = 0; step < STEPS; step++) {
      long offset = ((long) random.nextInt(8) << 34) + random.nextInt(8) * 3000L;
      if (random.nextInt(100) == 0) {
        cache.invalidate(memory.asSlice(offset, 5000));
      }
      try (Region region = cache.acquire(memory, offset, 3000, REMOTE_READ)) {
        RegionRequest live = driver.live.get(region.localKey());
        assertThat(live.address()).isEqualTo(memory.address() + offset);
      }
    }
  }
}
