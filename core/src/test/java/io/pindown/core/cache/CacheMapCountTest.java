package io.pindown.core.cache;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.testsupport.Facilities;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** With the fork guard on, each entry here splits a real mapping in three. */
class CacheMapCountTest {
  private static final long PAGE = 4096;

  private final long limit = Proc.sysctl("vm.max_map_count").orElse(0);

  /** Enough to take a third of the mappings, if nothing stopped them. */
  private final int ranges = (int) (limit / 6);

  private final Arena arena = Arena.ofShared();
  private Device device;
  private Domain domain;
  private MemorySegment memory;
  private long mappingsBefore;

  @BeforeEach
  void open() {
    Facilities.requirePrivileges();
    Assumptions.assumeTrue(limit < 90_000, "vm.max_map_count is too high to come near in a test");
    device = Pindown.load().open("sim?table=false&fork=always");
    domain = device.newDomain();
    memory = arena.allocate(2 * PAGE * ranges, PAGE);
    mappingsBefore = mappings();
  }

  @AfterEach
  void close() {
    if (device != null) {
      device.close();
    }
    arena.close();
  }

  @Test
  void allCachesTogetherKeepToAQuarterAndAnIdleOneGivesWay() {
    RegionCache first = domain.newCache();
    RegionCache second = domain.newCache();
    for (int range = 0; range < ranges; range++) {
      acquire(range < ranges - 500 ? first : second, range).close();
    }

    assertThat(mappings() - mappingsBefore).isBetween(limit / 8, limit / 4 + 200);
    assertThat(second.stats().entries()).isEqualTo(500);
  }

  @Test
  void regionsThatWereAllOpenAtOnceDoNotAllStayWhenClosed() {
    RegionCache cache = domain.newCache();
    List<Region> open = new ArrayList<>();
    for (int range = 0; range < ranges; range++) {
      open.add(acquire(cache, range));
    }
    assertThat(open).allMatch(Region::isAlive);
    open.forEach(Region::close);

    assertThat(mappings() - mappingsBefore).isBetween(limit / 8, limit / 4 + 200);
  }

  private Region acquire(RegionCache cache, int range) {
    return cache.acquire(memory, 2 * PAGE * range, PAGE, Access.LOCAL_WRITE);
  }

  private static long mappings() {
    return Proc.lineCount("/proc/self/maps");
  }
}
