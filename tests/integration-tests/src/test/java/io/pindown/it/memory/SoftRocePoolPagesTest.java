package io.pindown.it.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.ffi.internal.os.Numa;
import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a pool's pages come from, in a guest with two NUMA nodes and some hugetlb pages. */
@Tag("guest")
class SoftRocePoolPagesTest {
  private static final long MIB = 1 << 20;
  private static final Access ALL = Access.REMOTE_READ.and(Access.REMOTE_WRITE);
  private static final PoolOptions NO_WAIT = PoolOptions.defaults().withMaxWait(Duration.ZERO);

  private static final Path CGROUPS = Path.of("/sys/fs/cgroup");
  private static final Path HUGE_PAGES_OF_NODE_1 =
      Path.of("/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages");

  private final Device device = Pindown.load().open("rxe0");
  private final Domain domain = device.newDomain();

  @AfterEach
  void close() {
    device.close();
  }

  /** Returns the kernel's line on each of some slabs of 2 MiB, after writing to all of them. */
  private List<String> slabs(PoolOptions options, int count) throws IOException {
    List<String> lines = new ArrayList<>();
    List<Region> buffers = new ArrayList<>();
    try (RegionPool pool = domain.newPool(ALL, options.withMaxBytes(count * 2L * MIB))) {
      for (int i = 0; i < count; i++) {
        buffers.add(pool.allocate(2 * MIB));
        lines.add(
            PoolPlacementTest.numaMapOf(buffers.getLast().segment().fill((byte) 7).address()));
      }
      buffers.forEach(Region::close);
    }
    return lines;
  }

  private static void requireTwoNodes() {
    Facilities.require(Numa.memoryNodes().size() == 2, "a guest with VM_NUMA_NODES=2");
  }

  @ParameterizedTest
  @CsvSource({"0, false", "1, false", "0, true", "1, true"})
  void everyPinnedPageIsOnTheNodeThatWasNamed(int node, boolean huge) throws IOException {
    requireTwoNodes();
    String slab = slabs(NO_WAIT.withNumaNode(node).withHugePages(huge), 1).getFirst();
    assertThat(slab)
        .contains(" N" + node + "=", "kernelpagesize_kB=" + (huge ? 2048 : 4))
        .doesNotContain(" N" + (1 - node) + "=");
  }

  @Test
  void ordinaryPagesOnTheNodeComeBeforeHugetlbPagesOnAnother() throws IOException {
    requireTwoNodes();
    String before = Files.readAllLines(HUGE_PAGES_OF_NODE_1).getFirst();
    Files.writeString(HUGE_PAGES_OF_NODE_1, "0");
    try {
      assertThat(slabs(NO_WAIT.withNumaNode(1), 1).getFirst())
          .contains(" N1=", "kernelpagesize_kB=4")
          .doesNotContain(" N0=");
    } finally {
      Files.writeString(HUGE_PAGES_OF_NODE_1, before);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void pastAHugetlbCgroupsLimitSlabsTakeOrdinaryPages(int allowed) throws IOException {
    Files.writeString(CGROUPS.resolve("cgroup.subtree_control"), "+hugetlb");
    Path group = Files.createDirectory(CGROUPS.resolve("pool-pages"));
    String self = Long.toString(ProcessHandle.current().pid());
    try {
      Files.writeString(group.resolve("hugetlb.2MB.max"), Long.toString(allowed * 2L * MIB));
      Files.writeString(group.resolve("cgroup.procs"), self);

      assertThat(slabs(NO_WAIT, 2))
          .filteredOn(slab -> slab.contains("kernelpagesize_kB=2048"))
          .hasSize(allowed);
    } finally {
      Files.writeString(CGROUPS.resolve("cgroup.procs"), self);
      Files.delete(group);
    }
  }
}
