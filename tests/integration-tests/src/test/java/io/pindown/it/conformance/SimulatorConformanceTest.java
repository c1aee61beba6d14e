package io.pindown.it.conformance;

import io.pindown.DeviceInfo;
import io.pindown.Pindown;
import io.pindown.testkit.DriverConformance;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The simulator in each of its modes, and every model. */
@ParameterizedClass
@MethodSource("devices")
class SimulatorConformanceTest extends DriverConformance {
  private final String device;

  SimulatorConformanceTest(String device) {
    this.device = device;
  }

  static Stream<String> devices() {
    Stream<String> installed =
        Pindown.load().devices().stream()
            .map(DeviceInfo::name)
            .filter(name -> name.startsWith("sim"));
    return Stream.concat(
        installed,
        Stream.of(
            "sim?pinning=none&delayMicros=1&onDemandPaging&maxMessageLength=64K&maxRegionLength=64M",
            "sim:mthca?variant=sinai",
            "sim:efa?delayMicros=1&maxRegionLength=16M",
            "sim?table=false&access=local-write&maxRegionLength=64M&immediateData=false&emptyMessages=false&sharedReceives=false&maxMessageRegions=1&dmaBuf=false",
            "sim?endpoints=false&maxRegionLength=64M"));
  }

  @Override
  protected String device() {
    return device;
  }
}
