package io.pindown.core;

import static io.pindown.Access.LOCAL_READ;
import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.Access.REMOTE_READ;
import static io.pindown.Access.REMOTE_WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.CacheStats;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

@SuppressWarnings("restricted")
class CacheTest extends OnRecordingDriver {
  private final MemorySegment raw = MemorySegment.ofAddress(1L << 40).reinterpret(1L << 40);
  private final MemorySegment memory = raw.reinterpret(arena, null);

  /** With shared keys, a region's remote key tells which entry served it. */
  private static final CacheOptions SHARED = CacheOptions.defaults().withSharedKeys(true);

  private RegionCache cache = domain.newCache(SHARED);

  private MemorySegment page(int index) {
    return memory.asSlice((long) index * PAGE, PAGE);
  }

  /** Acquires and closes, and returns the key, which tells one registration from another. */
  private long use(MemorySegment segment, Access access) {
    try (Region region = cache.acquire(segment, access)) {
      assertThat(region.segment()).isSameAs(segment);
      return region.remoteKey();
    }
  }

  @Test
  void anySliceOfAnEntryHitsAndNoByteBeyondItDoes() {
    long key = use(memory.asSlice(100, 10_000), REMOTE_READ);

    assertThat(use(memory.asSlice(100, 1), REMOTE_READ)).isEqualTo(key);
    assertThat(use(memory.asSlice(10_099, 1), REMOTE_READ)).isEqualTo(key);
    assertThat(use(memory.asSlice(99, 2), REMOTE_READ)).isNotEqualTo(key);
    assertThat(use(memory.asSlice(10_099, 2), REMOTE_READ)).isNotEqualTo(key);
    assertThat(driver.live.values())
        .extracting(RegionRequest::length)
        .containsExactlyInAnyOrder(10_000L, 2L, 2L);
    assertThat(cache.stats())
        .extracting(CacheStats::hits, CacheStats::misses, CacheStats::bytes)
        .containsExactly(2L, 3L, 10_004L);
  }

  @Test
  void otherRightsOrAnotherArenaAtTheSameAddressMiss() {
    long key = use(page(0), REMOTE_READ.and(REMOTE_WRITE));

    assertThat(use(page(0), REMOTE_READ)).isNotEqualTo(key);
    try (Arena other = Arena.ofShared()) {
      assertThat(use(page(0).reinterpret(other, null), REMOTE_READ.and(REMOTE_WRITE)))
          .isNotEqualTo(key);
    }
    assertThat(use(page(0), REMOTE_READ.and(REMOTE_WRITE))).isEqualTo(key);
  }

  @Test
  void aHitRefusesWhatARegistrationWould() {
    use(page(0), LOCAL_WRITE);
    refused(Reason.READ_ONLY, () -> use(page(0).asReadOnly(), LOCAL_WRITE));
    refused(Reason.INVALID_ARGUMENT, () -> use(page(0).asSlice(1, 0), LOCAL_WRITE));
    try (Arena confined = Arena.ofConfined()) {
      MemorySegment mine = confined.allocate(8);
      use(mine, LOCAL_WRITE);
      CompletableFuture.runAsync(
              () -> refused(Reason.WRONG_THREAD, () -> use(mine, LOCAL_WRITE)),
              Thread::startVirtualThread)
          .join();
    }
    cache.close();
    refused(Reason.CLOSED, () -> use(page(0), LOCAL_WRITE));
  }

  @Test
  void memoryOfUnknownLifetimeIsSharedOnlyWhileInUseUnlessManaged() {
    ByteBuffer buffer = ByteBuffer.allocateDirect(PAGE);
    for (MemorySegment unknown : List.of(raw.asSlice(0, PAGE), MemorySegment.ofBuffer(buffer))) {
      try (Region held = cache.acquire(unknown, REMOTE_READ)) {
        assertThat(use(unknown.asSlice(8), REMOTE_READ)).isEqualTo(held.remoteKey());
      }
      assertThat(driver.live).isEmpty();
      try (RegionCache.Managed _ = cache.manage(unknown)) {
        assertThat(use(unknown, REMOTE_READ)).isEqualTo(use(unknown.asSlice(8), REMOTE_READ));
      }
      assertThat(driver.live).isEmpty();
    }
    try (RegionCache.Managed _ = cache.manage(buffer)) {
      long key = use(MemorySegment.ofBuffer(buffer), REMOTE_READ);
      System.gc();
      assertThat(use(MemorySegment.ofBuffer(buffer.slice(8, 8)), REMOTE_READ)).isEqualTo(key);
    }
  }

  @Test
  void aConfinedArenaGetsNoSharedKey() {
    try (Arena confined = Arena.ofConfined()) {
      MemorySegment first = confined.allocate(PAGE);
      use(first, LOCAL_WRITE);
      assertThat(refused(Reason.UNSUPPORTED, () -> use(first, REMOTE_READ)))
          .contains("Arena.ofShared()");
      assertThat(driver.live.values())
          .extracting(RegionRequest::access)
          .containsExactly(LOCAL_WRITE);
    }
  }

  @Test
  void invalidatingPartOfAnEntryLeavesItsHoldersWorking() {
    Region held = cache.acquire(memory.asSlice(0, 3 * PAGE), REMOTE_READ);
    Region retained = held.retain();
    cache.invalidate(page(1).asSlice(5, 1));
    long old = held.remoteKey();

    assertThat(use(page(0), REMOTE_READ)).isNotEqualTo(old);
    held.close();
    held.close();
    assertThat(driver.live).containsKey(old);
    retained.close();
    assertThat(driver.live).doesNotContainKey(old);
  }

  @Test
  void invalidatingAPointerWithNoSizeIsRefusedInsteadOfLeavingItsEntry() {
    use(page(0), REMOTE_READ);
    cache.invalidate(page(0).asSlice(1, 0));
    assertThat(
            refused(
                Reason.INVALID_ARGUMENT,
                () -> cache.invalidate(MemorySegment.ofAddress(memory.address()))))
        .contains("reinterpret");
    assertThat(driver.live).hasSize(1);
  }

  @Test
  void aDriversOwnRefusalIsGivenTheRangeAndTheDevice() {
    driver.beforeRegister =
        _ -> {
          throw new PindownException(Reason.TABLE_LIMIT, "The table is full.");
        };
    assertThat(refused(Reason.TABLE_LIMIT, () -> use(page(0), REMOTE_READ)))
        .isEqualTo(
            "Cannot register 4 KiB at 0x10000000000 for REMOTE_READ on fake0: the table is full.");
  }

  @Test
  void theLeastRecentlyUsedIdleEntryGoesFirst() {
    cache = domain.newCache(SHARED.withMaxEntries(3));
    try (Region busy = cache.acquire(page(0), REMOTE_READ)) {
      long recent = use(page(1), REMOTE_READ);
      long old = use(page(2), REMOTE_READ);
      use(page(1), REMOTE_READ);
      use(page(3), REMOTE_READ);

      assertThat(driver.live)
          .hasSize(3)
          .containsKeys(busy.remoteKey(), recent)
          .doesNotContainKey(old);
      assertThat(cache.stats().evictions()).isOne();
    }
  }

  @Test
  void whatDoesNotFitTheBoundsIsServedButNotKept() {
    cache = domain.newCache(SHARED.withMaxBytes(PAGE));
    try (Region _ = cache.acquire(page(0), REMOTE_READ)) {
      use(page(1), REMOTE_READ);
    }
    use(memory.asSlice(0, PAGE + 1), REMOTE_READ);

    assertThat(driver.live).containsOnlyKeys(1L);
  }

  @Test
  void aKeyLimitEvictsFromOtherCachesAndDomainsOfTheDevice() {
    driver.maxKeys = 1;
    use(page(0), LOCAL_READ);
    try (Region _ = device.newDomain().register(page(1), LOCAL_READ)) {
      assertThat(cache.stats().evictions()).isOne();
      refused(Reason.KEY_LIMIT, () -> use(page(2), LOCAL_READ));
    }
  }

  @Test
  void overlappingLocalEntriesMergeButAFailedMergeFailsNothing() {
    use(memory.asSlice(0, 2 * PAGE), LOCAL_WRITE);
    use(memory.asSlice(PAGE, 2 * PAGE), LOCAL_WRITE);
    assertThat(driver.live.values()).extracting(RegionRequest::length).containsExactly(3L * PAGE);

    driver.beforeRegister =
        request -> {
          if (request.length() > 2 * PAGE) {
            throw new PindownException(Reason.UNMAPPED, "a hole");
          }
        };
    long key = use(memory.asSlice(2 * PAGE, 2 * PAGE), LOCAL_WRITE);
    assertThat(driver.live.get(key).length()).isEqualTo(2 * PAGE);
  }

  @Test
  void anEntryThatIsHeldIsNotMergedAndSoNotPinnedTwice() {
    Domain tight = device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(16 * PAGE));
    cache = tight.newCache(SHARED);
    for (int window = 0; window < 8; window++) {
      var _ = cache.acquire(memory.asSlice((long) window * PAGE, 2 * PAGE), LOCAL_WRITE);
    }
    assertThat(driver.live.values()).extracting(RegionRequest::length).containsOnly(2L * PAGE);
  }

  @Test
  void aRequestAtALimitWaitsForTheRoomThatAFlushIsMaking() throws InterruptedException {
    driver.maxKeys = 1;
    long flushed = use(page(0), REMOTE_READ);
    FutureTask<Long> request = new FutureTask<>(() -> use(page(1), REMOTE_READ));
    Thread other = Thread.ofPlatform().unstarted(request);
    driver.beforeDeregister =
        () -> {
          driver.beforeDeregister = () -> {};
          other.start();
          eventually(() -> other.getState() == Thread.State.BLOCKED || !other.isAlive());
        };
    cache.flush();
    other.join();

    assertThat(request.resultNow()).isNotEqualTo(flushed);
  }

  @Test
  void whileTheDriverBlocksHitsGoOnAndASecondMissWaitsForTheFirst() throws InterruptedException {
    long cached = use(page(9), REMOTE_READ);
    AtomicLong secondKey = new AtomicLong();
    Thread second =
        Thread.ofPlatform().unstarted(() -> secondKey.set(use(page(0).asSlice(8), REMOTE_READ)));
    driver.beforeRegister =
        _ -> {
          driver.beforeRegister = _ -> {};
          assertThat(
                  CompletableFuture.supplyAsync(
                          () -> use(page(9), REMOTE_READ), Thread::startVirtualThread)
                      .join())
              .isEqualTo(cached);
          second.start();
          eventually(() -> second.getState() == Thread.State.WAITING || !second.isAlive());
        };
    long key = use(page(0), REMOTE_READ);
    second.join();

    assertThat(secondKey).hasValue(key);
    assertThat(driver.registered).hasValue(2);
  }

  @Test
  void aRegistrationThatIsInvalidatedInFlightIsNotCached() {
    driver.beforeRegister =
        _ -> {
          driver.beforeRegister = _ -> {};
          CompletableFuture.runAsync(() -> cache.invalidate(page(0)), Thread::startVirtualThread)
              .join();
        };
    try (Region region = cache.acquire(page(0), REMOTE_READ)) {
      assertThat(use(page(0), REMOTE_READ)).isNotEqualTo(region.remoteKey());
    }
    assertThat(driver.live).containsOnlyKeys(2L);
  }

  @Test
  void aRequestHitsExactlyWhenALiveRegistrationHoldsItAtAnySize() {
    cache = domain.newCache(SHARED.withMaxEntries(200).withMaxBytes(1L << 36));
    Random random = new Random(20_061);
    List<MemorySegment> seen = new ArrayList<>();
    for (int step = 0; step < 20_000; step++) {
      MemorySegment within =
          seen.isEmpty() || random.nextInt(3) == 0 ? memory : seen.get(random.nextInt(seen.size()));
      long offset = random.nextLong(Math.min(within.byteSize(), 1L << random.nextInt(12, 41)));
      long length =
          1 + random.nextLong(Math.min(within.byteSize() - offset, 1L << random.nextInt(32)));
      MemorySegment segment = within.asSlice(offset, length);
      seen.add(segment);
      if (seen.size() > 100) {
        seen.removeFirst();
      }
      if (random.nextInt(20) == 0) {
        cache.invalidate(segment);
        assertThat(driver.live.values())
            .noneMatch(live ->
                live.address() < segment.address() + length
                    && segment.address() < live.address() + live.length());
        continue;
      }
      Access access = random.nextBoolean() ? REMOTE_READ : LOCAL_WRITE;
      boolean held = driver.live.values().stream().anyMatch(live -> holds(live, segment, access));
      long before = driver.registered.get();
      long key = use(segment, access);

      assertThat(driver.registered.get() == before).as("a hit at step %d", step).isEqualTo(held);
      assertThat(holds(driver.live.get(key), segment, access)).as("step %d", step).isTrue();
      assertThat(driver.live.size()).isLessThanOrEqualTo(200);
    }
    assertThat(cache.stats().hits()).isGreaterThan(5_000);
    assertThat(cache.stats().evictions()).isGreaterThan(100);
  }

  private static boolean holds(RegionRequest live, MemorySegment segment, Access access) {
    return live.access().equals(access)
        && live.address() <= segment.address()
        && segment.address() + segment.byteSize() <= live.address() + live.length();
  }
}
