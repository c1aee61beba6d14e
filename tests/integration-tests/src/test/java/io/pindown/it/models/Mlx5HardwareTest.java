package io.pindown.it.models;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.testsupport.FakeDevice;
import io.pindown.testsupport.FakeVerbs;
import java.lang.foreign.Arena;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The hardware side of mlx5, on a fake libibverbs. */
class Mlx5HardwareTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  @ParameterizedTest
  @CsvSource({
    "0x15b3, 0x1011, other, mlx5",
    "0x15b3, 0x101f, other, mlx5",
    "0x15b3, 0x1021, other, mlx5",
    "0x15b3, 0xa2df, other, mlx5",
    "0x15b3, 0x1099, mlx5_core, mlx5",
    "0x15b3, 0x1003, mlx4_core, verbs",
    "0x8086, 0x1017, other, verbs"
  })
  void claimsByPciIdOrKernelDriverAndNeverByName(int vendor, int id, String bound, String driver) {
    VERBS
        .add(driver.equals("mlx5") ? "rocep193s0f0" : "mlx5_0")
        .pci(vendor, id)
        .kernelDriver(bound);
    assertThat(hardwareDrivers()).containsExactly(driver);
  }

  @Test
  void claimsASubFunctionThatHasNoPciId() {
    VERBS.add("mlx5_2").kernelDriver("mlx5_core.sf");
    assertThat(hardwareDrivers()).containsExactly("mlx5");
  }

  @Test
  void registersWithAllRightsAndRelaxedOrderingAlsoOnAnAdoptedDomain() {
    FakeDevice card = VERBS.add("ibp3s0").pci(0x15b3, 0x1017).kernelDriver("mlx5_core");
    Pindown pindown = Pindown.load();
    Access all = Access.REMOTE_READ.and(Access.REMOTE_WRITE).and(Access.REMOTE_ATOMIC);
    try (Arena arena = Arena.ofShared();
        Device device = pindown.open("ibp3s0");
        Domain domain = device.newDomain();
        Domain adopted = pindown.adopt(domain.nativeHandle().orElseThrow())) {
      assertThat(adopted.device().driver()).isEqualTo("mlx5");
      RegisterOptions relaxed = RegisterOptions.defaults().withRelaxedOrdering(true);
      try (Region region = adopted.register(arena.allocate(9000), all, relaxed)) {
        var _ = region.remoteKey();
      }
      assertThat(card.calls("reg_mr").getLast()).contains("length=9000", "access=0x10000f");
    }
  }

  private static Stream<String> hardwareDrivers() {
    return Pindown.load().devices().stream().filter(DeviceInfo::isHardware).map(DeviceInfo::driver);
  }
}
