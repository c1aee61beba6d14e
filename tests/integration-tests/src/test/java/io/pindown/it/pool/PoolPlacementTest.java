package io.pindown.it.pool;

import static io.pindown.it.pool.PoolRig.ALL;
import static io.pindown.it.pool.PoolRig.KIB;
import static io.pindown.it.pool.PoolRig.MIB;
import static io.pindown.it.pool.PoolRig.NO_WAIT;
import static io.pindown.it.pool.PoolRig.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.ffi.internal.os.Numa;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.FakeVerbs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The NUMA policy that the real kernel holds for a pool's slabs. The adapter is the fake. */
class PoolPlacementTest {
  private static final Path NUMA_MAPS = Path.of("/proc/self/numa_maps");

  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  /** Returns the kernel's line on the mapping that has an address. */
  static String numaMapOf(long address) throws IOException {
    return Files.readAllLines(NUMA_MAPS).stream()
        .filter(line -> Long.parseUnsignedLong(line.split(" ", 2)[0], 16) <= address)
        .toList()
        .getLast();
  }

  private static String policyOf(String device, PoolOptions options) throws IOException {
    try (Device open = Pindown.load().open(device);
        Domain domain = open.newDomain();
        RegionPool pool = domain.newPool(ALL, options.withMaxBytes(MIB));
        Region buffer = pool.allocate(64 * KIB)) {
      return numaMapOf(buffer.segment().address()).split(" ", 3)[1];
    }
  }

  @BeforeEach
  void requireNuma() {
    Facilities.require(Files.exists(NUMA_MAPS), "a kernel with NUMA");
  }

  @Test
  void aPoolGoesOnTheNodeThatIsNamedOrOnItsDevices() throws IOException {
    int node = Numa.memoryNodes().last();
    VERBS.add("near0").sysfs("device/numa_node", Integer.toString(node));

    assertThat(policyOf("near0", NO_WAIT)).isEqualTo("default");
    assertThat(policyOf("near0", NO_WAIT.withDeviceNumaNode(true))).isEqualTo("prefer:" + node);
    assertThat(policyOf("sim?pinning=none", NO_WAIT.withNumaNode(node)))
        .isEqualTo("prefer:" + node);
  }

  @Test
  void aDeviceWhoseNodeIsUnknownOrUnusableStillGetsAPool() throws IOException {
    VERBS.add("unknown0").sysfs("device/numa_node", "-1");
    VERBS.add("far0").sysfs("device/numa_node", "999");

    assertThat(policyOf("unknown0", NO_WAIT.withDeviceNumaNode(true))).isEqualTo("default");
    assertThat(policyOf("far0", NO_WAIT.withDeviceNumaNode(true))).isEqualTo("default");
  }

  @Test
  void aNodeThatIsNamedAndUnusableIsRefusedWithThoseThatAreUsable() {
    assertFails(
        Reason.INVALID_ARGUMENT,
        () -> policyOf("sim", NO_WAIT.withNumaNode(Integer.MAX_VALUE)),
        "NUMA node " + Integer.MAX_VALUE,
        Numa.memoryNodes().toString());
    assertFails(Reason.INVALID_ARGUMENT, () -> NO_WAIT.withNumaNode(-1));
  }

  @Test
  void theLaterOfTheTwoSettingsHolds() {
    assertThat(NO_WAIT.withDeviceNumaNode(true).withNumaNode(1)).isEqualTo(NO_WAIT.withNumaNode(1));
    assertThat(NO_WAIT.withNumaNode(1).withDeviceNumaNode(true))
        .isEqualTo(NO_WAIT.withDeviceNumaNode(true))
        .isNotEqualTo(NO_WAIT);
  }
}
