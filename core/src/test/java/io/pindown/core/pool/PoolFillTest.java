package io.pindown.core.pool;

import static io.pindown.core.pool.PoolGrowthTest.drain;
import static io.pindown.core.pool.PoolRig.KIB;
import static io.pindown.core.pool.PoolRig.MIB;
import static io.pindown.core.pool.PoolRig.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.DomainOptions;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How much of its bound a pool can hand out. */
class PoolFillTest {
  private static final String DEVICE = "sim?pinning=none&table=false";

  private final PoolRig rig = new PoolRig(DEVICE);

  @AfterEach
  void close() {
    rig.close();
  }

  /** Where even perfect packing leaves more than 15% unused, it asks for perfect packing. */
  private static void assertFills(RegionPool pool, long bound, long length) {
    long needed = Math.min(Math.ceilDiv(bound * 85, 100 * length), bound / pages(length));
    List<Region> buffers = drain(pool, length);
    assertThat((long) buffers.size())
        .as("buffers of %d bytes in %d", length, bound)
        .isGreaterThanOrEqualTo(needed);
    buffers.forEach(Region::close);
  }

  private static long pages(long length) {
    return length < 64 * KIB ? length + 63 & -64 : length + 4095 & -4096;
  }

  @Test
  void aDefaultPoolGivesEveryBufferOf33MibThatFits() {
    assertThat(drain(rig.pool(1024 * MIB), 33 * MIB)).hasSize(31);
  }

  @Test
  void anyOneLengthFillsAFreshPool() {
    Random random = new Random(1);
    for (int trial = 0; trial < 300; trial++) {
      long bound = 4 * KIB * random.nextLong(16, 32L << random.nextInt(9));
      long base = Math.max(512, bound >> random.nextInt(1, 11));
      // One past a power of two is the worst case of every rounding.
      long length =
          random.nextBoolean() ? Long.highestOneBit(base) + 1 : base + random.nextLong(base);
      try (RegionPool pool = rig.pool(bound)) {
        assertFills(pool, bound, length);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"1024, 1100", "1024, 9000", "17000, 9000"})
  void slabsOfAnEarlierLengthDoNotHoldBackTheNext(long firstKib, long secondKib) {
    RegionPool pool = rig.pool(128 * MIB);
    assertFills(pool, 128 * MIB, firstKib * KIB);
    assertFills(pool, 128 * MIB, secondKib * KIB);
  }

  @Test
  void aDomainsBudgetIsFilledAsWell() {
    try (PoolRig small =
        new PoolRig(DEVICE, DomainOptions.defaults().withMaxPinnedBytes(16 * MIB), _ -> {})) {
      assertFills(small.pool(1024 * MIB), 16 * MIB, 1100 * KIB);
    }
  }

  @Test
  void mixedLengthsReuseTheSlabsThatThereAre() {
    AtomicInteger driverCalls = new AtomicInteger();
    try (PoolRig counted =
        new PoolRig(DEVICE, DomainOptions.defaults(), _ -> driverCalls.incrementAndGet())) {
      RegionPool pool = counted.pool(64 * MIB);
      drain(pool, MIB).forEach(Region::close);
      int before = driverCalls.get();
      Random random = new Random(1);
      for (int round = 0; round < 200; round++) {
        try (Region _ = pool.allocate(random.nextLong(MIB, 12 * MIB));
            Region _ = pool.allocate(random.nextLong(MIB, 12 * MIB))) {
          assertThat(driverCalls).hasValue(before);
        }
      }
    }
  }

  @Test
  void fragmentationIsNamedOnlyWhenItIsTheCause() {
    RegionPool pool = rig.pool(MIB);
    List<Region> buffers = drain(pool, 4 * KIB);
    assertThatThrownBy(() -> pool.allocate(8 * KIB)).message().doesNotContain("fragmentation");
    for (int i = 0; i < buffers.size(); i += 2) {
      buffers.get(i).close();
    }
    assertFails(
        Reason.POOL_EXHAUSTED,
        () -> pool.allocate(8 * KIB),
        "fragmentation: 512 KiB is free",
        "range has 4 KiB");
  }
}
