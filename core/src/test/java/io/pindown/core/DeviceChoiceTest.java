package io.pindown.core;

import static io.pindown.core.OnRecordingDriver.refused;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.Port.State;
import io.pindown.spi.Claim;
import io.pindown.spi.Claim.Rank;
import io.pindown.spi.Discovery;
import io.pindown.spi.DriverContext;
import io.pindown.spi.PortSnapshot;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** Which device is opened when none is named, and drivers that must be named. */
class DeviceChoiceTest {
  @Test
  void aDeviceWhosePortsAreAllDownIsTheLastResort() {
    Claim down = claim("a0", State.DOWN);
    Claim noManager = claim("a1", State.INITIALIZING);
    assertThat(opened(down, noManager, claim("b", State.DOWN, State.ACTIVE))).isEqualTo("b");
    assertThat(opened(down, claim("unknown"), claim("z", State.ACTIVE))).isEqualTo("unknown");
    assertThat(opened(noManager, down)).isEqualTo("a0");
  }

  @Test
  void aListingHasThePortsOfItsTimeAndADeviceThoseOfNow() {
    Claim down = claim("a0", State.DOWN);
    RecordingDriver driver = new RecordingDriver("fake", down);
    Pindown pindown = PindownBuilder.empty().driver(driver).build();
    assertThat(pindown.devices().getFirst().ports()).isEqualTo(down.ports());
    try (Device device = pindown.open()) {
      driver.ports = claim("a0", State.ACTIVE).ports();
      assertThat(device.ports()).map(Port::state).containsExactly(State.ACTIVE);
      assertThat(device.isHardware()).isTrue();
    }
  }

  @Test
  void aDriverThatOpensByNameOnlyLooksForDevicesOnlyForAListing() {
    RecordingDriver named =
        new RecordingDriver("net", new Claim("net:tcp", "sockets", Rank.SOFTWARE)) {
          @Override
          public boolean opensByNameOnly() {
            return true;
          }

          @Override
          public Discovery discover(DriverContext context) {
            events.add("discover");
            return super.discover(context);
          }
        };
    Pindown pindown = PindownBuilder.empty().driver(named).build();
    assertThat(refused(Reason.NOT_FOUND, pindown::open)).contains("net are opened by name");
    refused(Reason.NOT_FOUND, () -> pindown.open("other"));
    assertThat(pindown.drivers()).allMatch(DriverInfo::isLoaded);
    try (Device device = pindown.open("NET:Tcp")) {
      assertThat(device.name()).isEqualTo("net:tcp");
      assertThat(device.isHardware()).isFalse();
    }
    assertThat(named.events).doesNotContain("discover");
    assertThat(pindown.devices()).map(DeviceInfo::name).containsExactly("net:tcp");
  }

  private static String opened(Claim... claims) {
    try (Device device = new RecordingDriver("fake", claims).open()) {
      return device.name();
    }
  }

  private static Claim claim(String device, State... states) {
    List<Port> ports =
        Arrays.stream(states)
            .<Port>map(state ->
                new PortSnapshot(
                    1, state, Port.LinkLayer.INFINIBAND, OptionalLong.empty(), 4096, List.of()))
            .toList();
    return new Claim(device, "a fake", Rank.GENERIC, ports);
  }
}
