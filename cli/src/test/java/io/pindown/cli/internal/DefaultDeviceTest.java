package io.pindown.cli.internal;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.pindown.testsupport.FakeVerbs;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The commands on a machine whose first adapter has no cable. */
class DefaultDeviceTest {
  @RegisterExtension static final FakeVerbs VERBS = new FakeVerbs();

  private static final int PORT_DOWN = 1;

  @Test
  void verifyTakesTheDeviceWithAnActivePort() {
    VERBS.add("nic0").set("port1.state", PORT_DOWN);
    VERBS.add("nic1");

    JsonObject report = Run.line("verify --json --size 4K").json();

    assertThat(report.get("device").getAsString()).isEqualTo("nic1");
    assertThat(report.get("hardware").getAsBoolean()).isTrue();
    assertThat(report.get("choice").getAsString()).contains("with an active port");
  }

  @Test
  void devicesShowsTheStateOfEachPort() {
    VERBS.add("nic0").set("port1.state", PORT_DOWN);
    VERBS.add("nic1");

    assertThat(Run.of("devices").words())
        .containsPattern("nic0 .* port 1 down InfiniBand.* nic1 .* port 1 active InfiniBand");
    assertThat(Run.line("devices --json").rows("devices").subList(0, 2))
        .map(row -> row.getAsJsonArray("ports").get(0).getAsJsonObject().get("state").getAsString())
        .containsExactly("down", "active");
  }

  @Test
  void withoutHardwareVerifyTakesTheSimulatorAndPingSuggestsTcp() {
    assertThat(Run.line("verify --size 4K").out()).contains("sim: the simulator, since");

    Run ping = Run.line("ping --listen :0");
    assertThat(ping.code()).isEqualTo(3);
    assertThat(ping.err()).contains("--device fabric:tcp");
  }
}
