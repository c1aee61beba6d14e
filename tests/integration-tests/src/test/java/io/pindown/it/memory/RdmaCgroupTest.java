package io.pindown.it.memory;

import static io.pindown.Access.LOCAL_WRITE;
import static io.pindown.it.memory.Loopback.refused;
import static io.pindown.it.memory.Pages.P;
import static io.pindown.it.memory.RealKernel.SOFT_ROCE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The kernel's rdma cgroup, with the limits on the parent of this process's group. */
@Tag("guest")
class RdmaCgroupTest {
  private static final String ROOT = "/sys/fs/cgroup";
  private static final String LIMITED = ROOT + "/pindown-rdma";
  private static final int OBJECTS = 16;

  @BeforeAll
  static void joinALimitedGroup() {
    Guest.sh(
        "echo +rdma >%s/cgroup.subtree_control; mkdir -p %s/inner; cd %2$s; echo '%s hca_handle=1 hca_object=%d' >rdma.max; echo $PPID >inner/cgroup.procs"
            .formatted(ROOT, LIMITED, SOFT_ROCE, OBJECTS));
  }

  @AfterAll
  static void leaveIt() {
    Guest.sh(
        "cd %s; echo $PPID >cgroup.procs; echo $$ >cgroup.procs; rmdir %s/inner %2$s"
            .formatted(ROOT, LIMITED));
  }

  @Test
  void idleEntriesGiveWayToAnythingAndThenTheGroupIsNamed() throws Exception {
    try (Loopback loop = new Loopback(SOFT_ROCE);
        Arena arena = Arena.ofShared()) {
      MemorySegment memory = Pages.map(arena, 2 * OBJECTS * P);
      RegionCache cache = loop.domain.newCache();
      List<Supplier<AutoCloseable>> creations =
          List.of(
              loop.domain::newEndpoint,
              loop.device::newDomain,
              () -> loop.register(memory, LOCAL_WRITE));
      for (Supplier<AutoCloseable> create : creations) {
        for (int page = 0; page < OBJECTS; page++) {
          cache.acquire(memory.asSlice(2L * page * P, P), LOCAL_WRITE).close();
        }
        long idle = cache.stats().entries();
        create.get().close();
        assertThat(cache.stats().entries()).isBetween(idle - 4, idle - 1);
      }

      List<Region> held = new ArrayList<>();
      refused(
          Reason.CGROUP_LIMIT,
          () -> {
            while (held.size() <= OBJECTS) {
              held.add(loop.register(memory, LOCAL_WRITE));
            }
          });
      assertThat(cache.stats().entries()).isZero();
      for (Supplier<AutoCloseable> create : creations) {
        assertThat(refused(Reason.CGROUP_LIMIT, create::get))
            .contains("allows " + OBJECTS, "hca_object in " + LIMITED + "/rdma.max");
      }
      held.forEach(Region::close);
      assertThat(refused(Reason.CGROUP_LIMIT, () -> new Loopback(SOFT_ROCE)))
          .contains("hca_handle in " + LIMITED + "/rdma.max");
    }
  }
}
