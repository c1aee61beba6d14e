package io.pindown.core.pool;

import static io.pindown.core.pool.PoolRig.ALL;
import static io.pindown.core.pool.PoolRig.KIB;
import static io.pindown.core.pool.PoolRig.MIB;
import static io.pindown.core.pool.PoolRig.NO_WAIT;
import static io.pindown.core.pool.PoolRig.assertFails;
import static io.pindown.core.pool.PoolRig.eventually;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.DomainOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** How a pool takes memory and gives it back. */
class PoolGrowthTest {
  private static final String UNPINNED = "sim?pinning=none";

  /** Takes buffers until the pool has no more. */
  static List<Region> drain(RegionPool pool, long length) {
    return Stream.generate(() -> pool.tryAllocate(length))
        .takeWhile(Optional::isPresent)
        .map(Optional::orElseThrow)
        .toList();
  }

  @Test
  void aLargePoolIsAFewRegistrationsAndUsesItsWholeBudget() {
    try (PoolRig rig = new PoolRig(UNPINNED)) {
      RegionPool pool = rig.pool(33 * MIB);
      assertThat(drain(pool, 8 * KIB)).hasSize(33 * 128);
      assertThat(rig.domain.stats().registrations()).isEqualTo(6);
      assertThat(pool.stats().usedBytes()).isEqualTo(33 * MIB);
      assertFails(Reason.POOL_EXHAUSTED, () -> pool.allocate(1), "4224 open", "33 MiB", "maxBytes");
    }
  }

  @Test
  void memoryMovesFromOneSizeToAnother() {
    try (PoolRig rig = new PoolRig(UNPINNED)) {
      RegionPool pool = rig.pool(5 * MIB);
      drain(pool, 1024).forEach(Region::close);
      assertThat(rig.domain.stats().registrations()).isEqualTo(3);
      // Larger than any of the slabs that fill the budget, so they have to go.
      pool.allocate(5 * MIB).close();
      assertThat(rig.domain.stats().registrations()).isOne();
      assertThat(drain(pool, 4096)).hasSize(5 * 256);
    }
  }

  @Test
  void aBufferOfTheWholeBudgetFitsThoughItsClassWouldNot() {
    try (PoolRig rig = new PoolRig(UNPINNED)) {
      RegionPool pool = rig.pool(576 * KIB);
      pool.allocate(576 * KIB).close();
      assertThat(pool.allocate(570 * KIB).length()).isEqualTo(570 * KIB);
    }
  }

  @Test
  void slabsShrinkToFitTheDomainsBudget() {
    try (PoolRig rig =
        new PoolRig(UNPINNED, DomainOptions.defaults().withMaxPinnedBytes(88 * KIB), _ -> {})) {
      RegionPool pool = rig.pool(64 * MIB);
      assertFails(Reason.BUDGET_LIMIT, () -> pool.allocate(MIB), "maxPinnedBytes");
      assertThat(drain(pool, 8 * KIB)).hasSize(11);
      assertThat(rig.domain.stats().registrations()).as("5 of 16 KiB, 1 of 8").isEqualTo(6);
      assertFails(Reason.BUDGET_LIMIT, () -> pool.allocate(8 * KIB), "11 open", "maxPinnedBytes");
    }
  }

  @Test
  void slabsKeepToTheDevicesLimits() {
    try (PoolRig rig = new PoolRig(UNPINNED + "&maxRegionLength=100000&maxRegions=3")) {
      RegionPool pool = rig.pool(64 * MIB);
      assertFails(Reason.TOO_LARGE, () -> pool.allocate(100_001), "largest region");
      assertThat(drain(pool, 32 * KIB)).hasSize(9);
      assertFails(Reason.KEY_LIMIT, () -> pool.allocate(32 * KIB));
    }
  }

  @Test
  void idleSlabsMakeWayForAnotherRegistration() {
    try (PoolRig rig =
            new PoolRig(UNPINNED, DomainOptions.defaults().withMaxPinnedBytes(2 * MIB), _ -> {});
        Arena arena = Arena.ofConfined()) {
      RegionPool pool = rig.pool(2 * MIB);
      MemorySegment other = arena.allocate(MIB);
      try (Region held = pool.allocate(2 * MIB)) {
        assertFails(Reason.BUDGET_LIMIT, () -> rig.domain.register(other, ALL));
        assertThat(held.isAlive()).isTrue();
      }
      rig.domain.register(other, ALL).close();
      assertThat(pool.stats().registeredBytes()).isZero();
    }
  }

  @Test
  void idleMemoryGoesBackByItselfEachTime() {
    try (PoolRig rig = new PoolRig(UNPINNED)) {
      RegionPool pool =
          rig.domain.newPool(
              ALL, NO_WAIT.withMaxBytes(4 * MIB).withIdleTimeout(Duration.ofMillis(30)));
      for (int round = 0; round < 2; round++) {
        List<Region> buffers = drain(pool, 64 * KIB);
        buffers.subList(1, buffers.size()).forEach(Region::close);
        eventually(() -> rig.domain.stats().pinnedBytes() == 2 * MIB);
        buffers.getFirst().segment().fill((byte) 1);
        buffers.getFirst().close();
        eventually(() -> rig.domain.stats().pinnedBytes() == 0);
      }
    }
  }

  @Test
  void aFailedRegistrationChangesNothing() {
    try (PoolRig rig =
        new PoolRig(
            UNPINNED,
            DomainOptions.defaults(),
            _ -> {
              throw new IllegalStateException("on fire");
            })) {
      RegionPool pool = rig.pool(MIB);
      assertFails(Reason.DEVICE_ERROR, () -> pool.tryAllocate(8), "on fire");
      assertThat(pool.stats().registeredBytes() + rig.domain.stats().pinnedBytes()).isZero();
    }
  }

  @Test
  void memoryWhoseKeyCannotBeRevokedStaysMappedUntilItCan() {
    try (PoolRig rig = new PoolRig("sim?failDeregister=1")) {
      RegionPool pool = rig.pool(64 * KIB);
      MemorySegment kept;
      try (Region buffer = pool.allocate(8)) {
        kept = buffer.segment().fill((byte) 5);
      }
      pool.close();
      assertThat(rig.domain.stats().registrations()).isOne();
      assertThat(kept.get(JAVA_BYTE, 0)).isEqualTo((byte) 5);

      rig.domain.close();
      PoolRig.eventually(() -> !kept.scope().isAlive());
    }
  }
}
