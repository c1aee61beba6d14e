package io.pindown.core.internal.name;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DeviceNameTest {
  @Test
  void optionsAreReadReplacedAndLeftOutAsPeopleWriteThem() {
    DeviceName name = DeviceName.parse(" sim:efa ? Fork = off &&delay& note=why?");
    assertThat(name.base()).isEqualTo("sim:efa");
    assertThat(name.options().text("note")).contains("why?");
    assertThat(name.with("fork=legacy").without("note"::equals))
        .hasToString("sim:efa?delay&fork=legacy");
    assertThat(DeviceName.parse("sim?").hasOptions()).isFalse();
  }
}
