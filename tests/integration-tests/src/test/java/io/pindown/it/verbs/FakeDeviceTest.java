package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.assertFails;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.ffi.internal.verbs.VerbsReport;
import io.pindown.ffi.internal.verbs.VerbsReport.PortReport;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeVerbs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class FakeDeviceTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  private final Arena arena = Arena.ofAuto();

  @Test
  void noDeviceSaysWhichPartIsMissing() {
    assertFails(Reason.NOT_FOUND, () -> PINDOWN.open()).hasMessageContaining("modprobe ib_uverbs");
    VERBS.add("irdma0").set("provider", 0);
    assertFails(Reason.NOT_FOUND, () -> PINDOWN.open())
        .hasMessageContainingAll("irdma0", "ibverbs-providers");
  }

  @Test
  void aDeviceThatCannotBeOpenedNamesItsNode() {
    FakeDevice card = VERBS.add("ib0").fail("open_device", 13);
    assertFails(Reason.UNAVAILABLE, () -> PINDOWN.open("ib0"))
        .hasMessageContainingAll("EACCES", "/dev/infiniband/uverbs0");
    assertThat(VerbsReport.take().devices().getFirst().problem()).isPresent();
    card.fail("open_device", 0).fail("query_device", 5);
    assertFails(Reason.DEVICE_ERROR, () -> PINDOWN.open("ib0")).hasMessageContaining("EIO");
  }

  @Test
  void anUnknownOptionListsTheValidOnes() {
    VERBS.add("ib0");
    assertFails(Reason.INVALID_ARGUMENT, () -> PINDOWN.open("ib0?gid=1"))
        .hasMessageContainingAll("gidIndex,", "port");
  }

  @Test
  void capabilitiesComeFromTheDeviceAndSysfs() {
    VERBS.add("big").set("odp", 1).sysfs("device/numa_node", "3\n");
    VERBS
        .add("small")
        .set("max_mr_size", 4096)
        .set("max_mr", 7)
        .set("atomic_cap", 0)
        .sysfs("device/numa_node", "-1\n");
    VERBS.add("ancient").set("odp", 1).set("extended", 0);
    Capabilities big = capabilities("big");
    assertThat(big.onDemandPaging()).isTrue();
    assertThat(big.numaNode()).hasValue(3);
    assertThat(big.maxRegionLength()).isEqualTo(Long.MAX_VALUE);
    assertThat(big.pageSizeMask()).isEqualTo(0xfffff000L);
    assertThat(big.access().includes(Access.REMOTE_ATOMIC)).isTrue();
    Capabilities small = capabilities("small");
    assertThat(small.onDemandPaging()).isFalse();
    assertThat(small.numaNode()).isEmpty();
    assertThat(List.of(small.maxRegionLength(), small.maxRegions())).containsExactly(4096L, 7L);
    assertThat(small.access()).isEqualTo(Link.READ_WRITE);
    assertThat(capabilities("ancient").onDemandPaging()).isFalse();
  }

  @Test
  void registrationPassesOnExactlyWhatWasAsked() {
    FakeDevice card = VERBS.add("ib0").set("odp", 1);
    MemorySegment memory = arena.allocate(200, 65536).asSlice(7, 100);
    RegisterOptions options =
        RegisterOptions.defaults()
            .withIova(0x10007)
            .withOnDemandPaging(true)
            .withRelaxedOrdering(true);
    try (Device device = PINDOWN.open("ib0");
        Domain domain = device.newDomain();
        Region plain = domain.register(memory, Access.REMOTE_READ);
        Region fancy = domain.register(memory, Access.REMOTE_WRITE, options)) {
      assertThat(card.calls("reg_mr"))
          .containsExactly(
              "address=0x%x length=100 iova=0x%<x access=0".formatted(memory.address()),
              "address=0x%x length=100 iova=0x10007 access=0x100041".formatted(memory.address()));
      assertThat(fancy.remote().address()).isEqualTo(0x10007);
      assertThat(card.calls("reg_mr").getLast())
          .endsWith("length=100 iova=0x10007 access=0x100043");
      assertThat(plain.remoteKey()).as("an unsigned 32-bit key").isBetween(1L << 31, 0xffff_ffffL);
      // An ibv_mr starts with its context and its domain.
      MemorySegment mr = RawMemory.view(plain.nativeHandle().orElseThrow().address(), 16);
      assertThat(mr.toArray(JAVA_LONG))
          .containsExactly(
              device.nativeHandle().orElseThrow().address(),
              domain.nativeHandle().orElseThrow().address());
    }
  }

  @Test
  void otherTransportsRegisterButRefuseEndpoints() {
    VERBS.add("dev0").set("transport", 4);
    try (Device device = PINDOWN.open("dev0")) {
      Domain domain = device.newDomain();
      domain.register(arena.allocate(64), Access.REMOTE_READ).close();
      assertThat(device.capabilities().endpoints()).isFalse();
      assertFails(Reason.UNSUPPORTED, () -> domain.newEndpoint())
          .hasMessageContainingAll("not InfiniBand, RoCE or iWARP", "adopt");
    }
  }

  @Test
  void anAdoptedDomainGetsItsFamilysDriverAndIsNeverFreed() {
    VERBS.add("a0");
    FakeDevice card = VERBS.add("b0").pci(0x15b3, 0x5a44);
    try (Device owner = PINDOWN.open("b0?driver=verbs");
        Domain theirs = owner.newDomain()) {
      try (Domain adopted = PINDOWN.adopt(theirs.nativeHandle().orElseThrow())) {
        assertThat(List.of(adopted.device().name(), adopted.device().driver()))
            .containsExactly("b0", "mthca");
        adopted.register(arena.allocate(64), Access.REMOTE_READ).close();
        adopted.newEndpoint();
      }
      assertThat(card.unreleased()).containsExactly("alloc_pd", "open_device");
    }
  }

  @Test
  void aPointerThatIsNoDomainIsRefusedWithoutACrash() {
    VERBS.add("ib0");
    try (Device device = PINDOWN.open("ib0")) {
      for (MemorySegment wrong :
          List.of(
              MemorySegment.ofAddress(8),
              MemorySegment.ofAddress(-4),
              arena.allocateFrom(JAVA_LONG, 0xdead),
              device.nativeHandle().orElseThrow())) {
        assertFails(Reason.NOT_FOUND, () -> PINDOWN.adopt(wrong));
      }
    }
  }

  @Test
  void theReportListsPortsAndGids() {
    VERBS
        .add("dual")
        .set("ports", 2)
        .set("port1.state", 2)
        .roce(2, 3, "192.0.2.7", 2)
        .set("port2.mtu", 3);
    assertThat(VerbsReport.take().devices().getFirst().ports())
        .containsExactly(
            new PortReport(
                1,
                false,
                "waiting for a subnet manager",
                "InfiniBand",
                4096,
                List.of("0: fe80:0:0:0:0:0:0:1 (InfiniBand)")),
            new PortReport(2, true, "active", "Ethernet", 1024, List.of("3: 192.0.2.7 (RoCE v2)")));
  }

  private static Capabilities capabilities(String name) {
    try (Device device = PINDOWN.open(name)) {
      return device.capabilities();
    }
  }
}
