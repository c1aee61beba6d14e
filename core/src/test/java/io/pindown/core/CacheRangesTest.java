package io.pindown.core;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.CacheOptions;
import io.pindown.CacheStats;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Ranges of a segment, managed memory, and what a close or invalidation waits for. */
@SuppressWarnings("restricted")
class CacheRangesTest extends OnRecordingDriver {
  private final MemorySegment raw = MemorySegment.ofAddress(1L << 40).reinterpret(1L << 30);
  private final MemorySegment memory = raw.reinterpret(arena, null);
  private final RegionCache cache = domain.newCache();

  @Test
  void aRangeIsTheRegionThatItsSliceWouldBe() {
    try (Region miss = cache.acquire(memory, 100, 3 * PAGE, REMOTE_READ);
        Region hit = cache.acquire(memory.asSlice(PAGE), 8, 64, REMOTE_READ);
        Region retained = hit.retain()) {
      assertThat(driver.live.values()).extracting(RegionRequest::length).containsExactly(3L * PAGE);
      for (Region region : List.of(hit, retained)) {
        assertThat(region.address()).isEqualTo(memory.address() + PAGE + 8);
        assertThat(region.length()).isEqualTo(64);
        assertThat(region.segment().address()).isEqualTo(region.address());
        assertThat(region.segment().byteSize()).isEqualTo(64);
        assertThat(region.localKey()).isEqualTo(miss.localKey());
        assertThat(region.slice(4, 60).remote().address()).isEqualTo(region.address() + 4);
        refused(Reason.OUT_OF_BOUNDS, () -> region.slice(4, 61));
      }
    }
    assertThat(cache.stats()).extracting(CacheStats::hits, CacheStats::misses).containsOnly(1L);
  }

  @Test
  void aRangeOutsideItsSegmentIsRefusedThoughAnEntryContainsIt() {
    cache.acquire(memory, LOCAL_WRITE).close();
    MemorySegment part = memory.asSlice(PAGE, PAGE);
    long[][] ranges = {
      {-1, 2}, {0, -1}, {1, PAGE}, {PAGE + 1, 0}, {1, Long.MAX_VALUE}, {Long.MAX_VALUE, 1}
    };
    for (long[] range : ranges) {
      assertThat(
              refused(
                  Reason.OUT_OF_BOUNDS, () -> cache.acquire(part, range[0], range[1], LOCAL_WRITE)))
          .contains(range[1] + " bytes at offset " + range[0]);
    }
    refused(Reason.INVALID_ARGUMENT, () -> cache.acquire(part, 8, 0, LOCAL_WRITE));
    refused(Reason.READ_ONLY, () -> cache.acquire(part.asReadOnly(), 8, 8, LOCAL_WRITE));
    assertThat(cache.stats().hits()).isZero();
  }

  @Test
  void managedMemoryServesEveryNewBufferOverItButNoArena() {
    MemorySegment page = raw.asSlice(0, PAGE);
    try (RegionCache.Managed _ = cache.manage(page)) {
      for (int i = 0; i < 100; i++) {
        cache.acquire(foreignBuffer(page), REMOTE_READ).close();
      }
      assertThat(cache.stats().hits()).isEqualTo(99);
      assertThat(driver.registered).hasValue(1);

      try (Arena owner = Arena.ofShared()) {
        cache.acquire(page.reinterpret(owner, null), REMOTE_READ).close();
        assertThat(driver.live).hasSize(2);
      }
    }
    assertThat(driver.live).isEmpty();
  }

  /** Returns a buffer over the segment with a scope of its own, as one from JNI has. */
  private static ByteBuffer foreignBuffer(MemorySegment segment) {
    ByteBuffer buffer = segment.reinterpret(ownScope(), null).asByteBuffer();
    assertThat(MemorySegment.ofBuffer(buffer).scope()).isNotEqualTo(segment.scope());
    return buffer;
  }

  private static Arena ownScope() {
    MemorySegment.Scope scope = MemorySegment.ofBuffer(ByteBuffer.allocateDirect(1)).scope();
    return new Arena() {
      @Override
      public MemorySegment allocate(long size, long alignment) {
        throw new UnsupportedOperationException();
      }

      @Override
      public MemorySegment.Scope scope() {
        return scope;
      }

      @Override
      public void close() {}
    };
  }

  @Test
  void aHeapSegmentNeverHitsManagedMemoryAtItsOffset() {
    MemorySegment low = MemorySegment.ofAddress(PAGE).reinterpret(PAGE);
    try (RegionCache.Managed _ = cache.manage(low)) {
      cache.acquire(low, REMOTE_READ).close();
      MemorySegment heap = MemorySegment.ofArray(new byte[2 * PAGE]);
      refused(Reason.INVALID_ARGUMENT, () -> cache.acquire(heap, PAGE, 8, REMOTE_READ));
    }
  }

  @Test
  void aClosedRegionHasNoHoldOnALaterEntryOverItsBytes() {
    RegionCache small = domain.newCache(CacheOptions.defaults().withMaxEntries(1));
    Region closed = small.acquire(memory, 0, PAGE, REMOTE_READ);
    closed.close();
    small.flush();
    try (Region next = small.acquire(memory, 0, PAGE, LOCAL_WRITE)) {
      closed.close();
      refused(Reason.CLOSED, closed::localKey);
      refused(Reason.CLOSED, closed::retain);
      assertThat(closed.access()).isEqualTo(REMOTE_READ);
      try (Region other = small.acquire(memory, 0, PAGE, REMOTE_READ)) {
        assertThat(other.localKey()).isNotEqualTo(next.localKey());
      }
      small.flush();
      assertThat(next.isAlive()).isTrue();
    }
  }

  @Test
  void aSmallCacheStaysSmallWhateverItsBoundOnBytes() {
    CacheOptions options = CacheOptions.defaults().withMaxEntries(4).withMaxBytes(Long.MAX_VALUE);
    cache.acquire(memory, 0, PAGE, REMOTE_READ).close();
    RegionCache[] caches = new RegionCache[200];
    long before = usedHeap();
    for (int i = 0; i < caches.length; i++) {
      caches[i] = domain.newCache(options);
      for (long entry = 0; entry < 100; entry++) {
        caches[i].acquire(memory, entry << 22, PAGE, REMOTE_READ).close();
      }
    }
    assertThat((usedHeap() - before) / caches.length).isLessThan(128 << 10);
  }

  private static long usedHeap() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  @Test
  void closingTheDomainWhileAnotherThreadClosesTheCacheReportsNoLeak() throws Exception {
    List<String> leaks = new CopyOnWriteArrayList<>();
    Domain own =
        PindownBuilder.empty().driver(driver).onLeak(leaks::add).build().open().newDomain();
    RegionCache closing = own.newCache();
    for (long page = 0; page < 3; page++) {
      closing.acquire(memory, page * PAGE, PAGE, REMOTE_READ).close();
    }
    duringDeregistration(closing::close, own::close, _ -> {});
    own.device().close();

    assertThat(leaks).isEmpty();
  }

  @Test
  void anInvalidationWaitsForAKeyThatAnotherThreadIsRevoking() throws Exception {
    cache.acquire(memory, 0, PAGE, REMOTE_READ).close();

    duringDeregistration(
        cache::flush,
        () -> cache.invalidate(memory),
        invalidator -> assertThat(invalidator.isAlive()).isTrue());
  }

  /** Starts the second action inside the first's first deregistration, and lets it get stuck. */
  private void duringDeregistration(Runnable first, Runnable second, Consumer<Thread> check)
      throws InterruptedException {
    Thread other = Thread.ofPlatform().unstarted(second);
    List<Throwable> failures = new CopyOnWriteArrayList<>();
    driver.beforeDeregister =
        () -> {
          driver.beforeDeregister = () -> {};
          other.start();
          try {
            eventually(() -> other.getState() != Thread.State.RUNNABLE);
            check.accept(other);
          } catch (AssertionError e) {
            failures.add(e);
          }
        };
    first.run();
    other.join();
    assertThat(failures).isEmpty();
    assertThat(driver.live).isEmpty();
  }
}
