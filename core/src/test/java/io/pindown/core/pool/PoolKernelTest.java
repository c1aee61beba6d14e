package io.pindown.core.pool;

import static io.pindown.core.pool.PoolRig.ALL;
import static io.pindown.core.pool.PoolRig.KIB;
import static io.pindown.core.pool.PoolRig.MIB;
import static io.pindown.core.pool.PoolRig.NO_WAIT;
import static io.pindown.core.pool.PoolRig.WAIT;
import static io.pindown.core.pool.PoolRig.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Capabilities.Pinning;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A pool's pages and pins, as the real kernel sees them. */
class PoolKernelTest {
  private static final String HUGE_SLAB = "VmFlags:.*( hg| ht)";

  private static PoolRig pinned() {
    PoolRig rig = new PoolRig("sim");
    Facilities.require(rig.device.capabilities().pinning() == Pinning.KERNEL, "io_uring");
    return rig;
  }

  private static void requireTransparentHugePages() {
    Facilities.require(
        Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage")), "transparent huge pages");
  }

  /** Returns the lines of smaps on the mapping that holds an address; empty if none does. */
  private static String mappingOf(long address) throws IOException {
    for (String mapping :
        Files.readString(Path.of("/proc/self/smaps")).split("\n(?=[0-9a-f]+-)", -1)) {
      String[] range = mapping.substring(0, mapping.indexOf(' ')).split("-", -1);
      if (Long.parseUnsignedLong(range[0], 16) <= address
          && address < Long.parseUnsignedLong(range[1], 16)) {
        return mapping;
      }
    }
    return "";
  }

  @ParameterizedTest
  @CsvSource({"true, ' hg| ht'", "false, ' nh'"})
  void slabsAskForHugePagesUnlessToldNotTo(boolean huge, String flag) throws IOException {
    requireTransparentHugePages();
    try (PoolRig rig = pinned()) {
      RegionPool pool = rig.domain.newPool(ALL, NO_WAIT.withHugePages(huge));
      long address = pool.allocate(2 * MIB).address();
      assertThat(address % (huge ? 2 * MIB : 4096)).isZero();
      assertThat(mappingOf(address)).containsPattern("VmFlags:.*(" + flag + ")");
      pool.close();
      assertThat(mappingOf(address)).doesNotContainPattern(HUGE_SLAB);
    }
  }

  @Test
  void aBufferThatIsKeptMappedOutlivesItsPoolButALaterOneInItsPlaceDoesNot() throws IOException {
    requireTransparentHugePages();
    try (PoolRig rig = pinned()) {
      RegionPool pool = rig.pool(4 * MIB);
      Region kept = pool.allocate(2 * MIB);
      Region earlier = pool.allocate(8 * KIB);
      pool.keepMapped(kept.slice(8, 8));
      pool.keepMapped(earlier);
      earlier.close();
      long reused = pool.allocate(8 * KIB).address();
      MemorySegment segment = kept.segment();
      Region second = kept.retain();
      assertFails(Reason.CLOSED, () -> pool.keepMapped(earlier));
      assertFails(Reason.INVALID_ARGUMENT, () -> rig.pool(MIB).keepMapped(kept));

      pool.close();
      kept.close();

      assertThat(rig.domain.stats().registrations()).isZero();
      assertThat(segment.scope().isAlive()).isFalse();
      assertThat(mappingOf(reused)).doesNotContainPattern(HUGE_SLAB);
      assertThat(mappingOf(segment.address())).containsPattern(HUGE_SLAB);
      second.close();
      assertThat(mappingOf(segment.address())).doesNotContainPattern(HUGE_SLAB);
    }
  }

  /** The rings of io_uring take a few pages of the limit. */
  @ParameterizedTest
  @CsvSource({"65536, 32768", "8388608, 8000000"})
  void aPoolGrowsAsFarAsTheMemlockLimitAllows(long limit, long atLeast) {
    String output = Command.run(ChildJvm.unprivileged(limit, ChildJvm.of(Fill.class))).succeeded();
    assertThat(Long.parseLong(output.strip())).isBetween(atLeast, limit);
  }

  /** Fills a pool, checks the refusal and a transfer, and prints the bytes that it got. */
  static final class Fill {
    private Fill() {}

    public static void main(String[] arguments) {
      try (PoolRig rig = new PoolRig("sim?pinning=kernel")) {
        RegionPool pool = rig.domain.newPool(ALL, NO_WAIT);
        List<Region> buffers = PoolGrowthTest.drain(pool, 8 * KIB);
        assertFails(Reason.MEMLOCK_LIMIT, () -> pool.allocate(8 * KIB), "ulimit");
        buffers.getLast().segment().fill((byte) 3);
        rig.near.read(buffers.getLast().remote(), buffers.getFirst()).await(WAIT);
        assertThat(buffers.getFirst().segment().mismatch(buffers.getLast().segment()))
            .isEqualTo(-1);
        assertThat(rig.domain.stats().registrations()).isLessThan(14);
        System.out.println(pool.stats().usedBytes());
        buffers.forEach(Region::close);
      }
    }
  }
}
