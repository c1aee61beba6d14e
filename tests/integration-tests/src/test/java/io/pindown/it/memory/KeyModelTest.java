package io.pindown.it.memory;

import io.pindown.DeviceInfo;
import io.pindown.Pindown;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class KeyModelTest {
  static Stream<String> devices() {
    return Stream.concat(
        Pindown.load().devices().stream()
            .filter(device -> device.driver().equals("sim"))
            .map(DeviceInfo::name),
        Stream.of("sim?keys=registration", "fabric:tcp"));
  }

  @ParameterizedTest
  @MethodSource("devices")
  void noKeyIsTooWideOrLivesTooLong(String device) {
    KeyModel.check(device, 1);
  }
}
