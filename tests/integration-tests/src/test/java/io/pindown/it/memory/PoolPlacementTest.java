package io.pindown.it.memory;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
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
  private static final PoolOptions DEFAULTS = PoolOptions.defaults();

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
        RegionPool pool = domain.newPool(Access.LOCAL_WRITE, options.withMaxBytes(1 << 20));
        Region buffer = pool.allocate(64 << 10)) {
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

    assertThat(policyOf("near0", DEFAULTS)).isEqualTo("default");
    assertThat(policyOf("near0", DEFAULTS.withDeviceNumaNode(true))).isEqualTo("prefer:" + node);
    assertThat(policyOf("sim?pinning=none", DEFAULTS.withNumaNode(node)))
        .isEqualTo("prefer:" + node);
  }

  @Test
  void aDeviceWhoseNodeIsUnknownOrUnusableStillGetsAPool() throws IOException {
    VERBS.add("unknown0").sysfs("device/numa_node", "-1");
    VERBS.add("far0").sysfs("device/numa_node", "999");

    assertThat(policyOf("unknown0", DEFAULTS.withDeviceNumaNode(true))).isEqualTo("default");
    assertThat(policyOf("far0", DEFAULTS.withDeviceNumaNode(true))).isEqualTo("default");
  }

  @Test
  void aNodeThatIsNamedAndUnusableIsRefusedWithThoseThatAreUsable() {
    assertThat(
            Loopback.refused(
                Reason.INVALID_ARGUMENT,
                () -> policyOf("sim", DEFAULTS.withNumaNode(Integer.MAX_VALUE))))
        .contains("NUMA node " + Integer.MAX_VALUE, Numa.memoryNodes().toString());
    Loopback.refused(Reason.INVALID_ARGUMENT, () -> DEFAULTS.withNumaNode(-1));
  }

  @Test
  void theLaterOfTheTwoSettingsHolds() {
    assertThat(DEFAULTS.withDeviceNumaNode(true).withNumaNode(1))
        .isEqualTo(DEFAULTS.withNumaNode(1));
    assertThat(DEFAULTS.withNumaNode(1).withDeviceNumaNode(true))
        .isEqualTo(DEFAULTS.withDeviceNumaNode(true))
        .isNotEqualTo(DEFAULTS);
  }
}
