package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.PINDOWN;
import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.Region;
import io.pindown.ffi.internal.verbs.VerbsReport;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeDevice.Profile;
import io.pindown.testsupport.FakeVerbs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The hardware sides of mthca and efa. */
class FakeFamilyTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  private final MemorySegment memory = Arena.ofAuto().allocate(64);

  @ParameterizedTest
  @CsvSource({
    "ibp3s0, 0x15b3, 0x5a44, other, mthca",
    "ibp3s0, 0x15b3, 0x6278, other, mthca",
    "ibp3s0, 0x15b3, 0x6282, other, mthca",
    "ibp3s0, 0x1867, 0x6274, other, mthca",
    "ibp3s0, 0x1867, 0x5e8c, other, mthca",
    "efa_0, 0x15b3, 0x0001, ib_mthca, mthca",
    "rdmap115s0, 0x1d0f, 0xefa0, other, efa",
    "rdmap115s0, 0x1d0f, 0xefa4, other, efa",
    "mthca0, 0x1d0f, 0xefa9, efa, efa",
    "mthca0, 0x15b3, 0x5a46, other, verbs",
    "mthca0, 0x1d0f, 0x5a44, other, verbs",
    "efa_0, 0x8086, 0xefa0, ice, verbs"
  })
  void aFamilyGoesByPciIdOrKernelDriverAndNeverByName(
      String name, int vendor, int id, String bound, String driver) {
    VERBS.add(name).pci(vendor, id).kernelDriver(bound);
    assertThat(PINDOWN.devices())
        .filteredOn(DeviceInfo::isHardware)
        .map(DeviceInfo::driver)
        .containsExactly(driver);
  }

  @Test
  void mthcaMovesDataAndRunsOutOfKeys() {
    // Two regions, a remote key, and a byte for each endpoint's heartbeats.
    VERBS.add("ibp3s0").profile(Profile.MTHCA).set("max_mr", 5);
    try (Link link = new Link("ibp3s0")) {
      assertThat(link.device.description())
          .isEqualTo("InfiniBand device, PCI 15b3:6282, kernel driver ib_mthca");
      Region source = link.region(9000);
      Region target = link.region(9000);
      link.near.read(source.remote(), target).await(WAIT);
      assertSameBytes(target, source);
      // The core does not count the driver's own, so it cannot tell keys from table space.
      assertFails(Reason.TABLE_LIMIT, target::remote).hasMessageContaining("no free key");
    }
  }

  @Test
  void efaRegistersButPointsToAdoptionForQueuePairs() {
    FakeDevice card = efa().set("odp", 1);
    try (Device device = PINDOWN.open("rdmap0s6");
        Domain domain = device.newDomain();
        Domain adopted = PINDOWN.adopt(domain.nativeHandle().orElseThrow())) {
      assertThat(device.capabilities().endpoints()).isFalse();
      assertThat(device.capabilities().onDemandPaging()).isFalse();
      assertFails(Reason.UNSUPPORTED, () -> domain.newEndpoint())
          .hasMessageContainingAll("libefa", "Pindown.adopt");
      assertThat(adopted.device().driver()).isEqualTo("efa");
      assertFails(Reason.UNSUPPORTED, () -> adopted.register(memory, Access.REMOTE_ATOMIC));
      try (Region region = adopted.register(memory, Access.REMOTE_WRITE)) {
        var _ = region.remoteKey();
      }
      assertThat(card.calls("reg_mr").getLast()).contains("length=64", "access=0x3");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "0, LOCAL_WRITE+REMOTE_WRITE+REMOTE_READ",
    "2, LOCAL_WRITE+REMOTE_READ",
    "6, LOCAL_WRITE"
  })
  void efaOffersOnlyTheRightsOfItsGeneration(int refused, String rights) {
    efa().set("refused_access", refused);
    try (Device device = PINDOWN.open("rdmap0s6")) {
      assertThat(device.capabilities().access()).hasToString(rights);
    }
  }

  @Test
  void efaHasNoLinkLayerAndIsNotCalledInfiniBand() {
    efa();
    try (Device device = PINDOWN.open("rdmap0s6")) {
      assertThat(device.ports().getFirst().linkLayer()).isEqualTo(Port.LinkLayer.UNSPECIFIED);
      assertThat(device.capabilities().maxMessageLength()).as("its MTU").isEqualTo(8928);
    }
    assertThat(VerbsReport.take().toString()).doesNotContain("InfiniBand");
  }

  @Test
  void aFullMemlockLimitAtOpeningCostsEfaNoRights() {
    efa().fail("reg_mr", 12);
    try (Device device = PINDOWN.open("rdmap0s6")) {
      assertThat(device.capabilities().access()).isEqualTo(Link.READ_WRITE);
    }
  }

  private static FakeDevice efa() {
    return VERBS.add("rdmap0s6").profile(Profile.EFA);
  }
}
