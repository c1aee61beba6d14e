package io.pindown.cli.internal.verify;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.inject.Module;
import io.pindown.DeviceInfo;
import io.pindown.Pindown;
import io.pindown.cli.internal.Main;
import io.pindown.cli.internal.Run;
import io.pindown.guice.PindownModule;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class VerifyTest {
  @ParameterizedTest
  @ValueSource(strings = {"1", "4097", "300K"})
  void passesOnEverySimulatedDevice(String size) {
    for (DeviceInfo device : Pindown.load().devices()) {
      if (device.driver().equals("sim")) {
        Run run = Run.of("verify", "--json", "--size", size, "--device", device.name());

        assertThat(run.code()).as(run.toString()).isZero();
        assertThat(checks(run, "passed"))
            .contains("direct send", "direct read", "cache send", "cache hit")
            .contains("pool bounds", "pool revoke", "cache bounds", "cache revoke");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"1, direct send", "2, direct read", "3, direct write"})
  void oneFlippedBitFailsItsCheck(int transfer, String check) {
    Run run = Run.line("verify --json --device sim?pinning=none&corruptTransfer=" + transfer);

    assertThat(run.code()).isEqualTo(1);
    assertThat(checks(run, "failed")).containsExactly(check);
    assertThat(run.out()).containsPattern("byte [\\d,]+ is 0x.. instead of 0x..");
  }

  @ParameterizedTest
  @CsvSource({
    "DROPS_THE_LAST_BYTE, cache write, 'byte 8,191 is'",
    "OVERRUNS, direct read, bytes after the target changed",
    "KEEPS_KEYS, direct revoke, still works",
    "KEEPS_KEYS, pool revoke, still works",
    "KEEPS_KEYS, cache revoke, still works",
    "KEEPS_KEYS, pool bounds, opens the byte after",
    "KEEPS_KEYS, cache bounds, opens the byte after"
  })
  void aFaultyDriverIsFoundOut(FaultyDriver.Fault fault, String check, String detail) {
    Module module =
        binder -> PindownModule.drivers(binder).addBinding().toInstance(new FaultyDriver(fault));

    Run run = Run.of(module, false, "verify", "--json", "--size", "8K", "--device", "faulty0");

    assertThat(run.code()).as(run.toString()).isEqualTo(1);
    assertThat(checks(run, "failed")).contains(check);
    assertThat(run.out()).contains(detail);
  }

  @Test
  void aFailedTransferFailsOnlyItsOwnCheck() {
    Run run = Run.line("verify --device sim?pinning=none&failTransfer=2");

    assertThat(run.code()).isEqualTo(1);
    assertThat(run.words()).contains("direct read FAILED", "FAILED on sim: 1 of 16 checks");
  }

  @Test
  void withoutEndpointsItChecksWhatItCanAndSaysWhatItCouldNot() {
    Run run = Run.line("verify --json --device sim?pinning=none&endpoints=false");

    assertThat(run.code()).isZero();
    assertThat(run.json().get("complete").getAsBoolean()).isFalse();
    assertThat(checks(run, "passed"))
        .containsExactly("direct register", "cache register", "cache hit", "domain release");
    assertThat(checks(run, "skipped")).hasSize(12);
  }

  @Test
  void aSendAboveTheLargestMessageGoesInPieces() {
    Run run = Run.line("verify --json --size 100K --device sim?pinning=none&maxMessageLength=16K");

    assertThat(checks(run, "passed")).as(run.toString()).hasSize(16);
  }

  @Test
  void theDefaultSizeFitsTheUsualMemlockLimitAndDrawsNoWarning() {
    List<String> command = ChildJvm.of(Main.class, "verify", "--device", "sim?pinning=kernel");

    String output = Command.run(ChildJvm.unprivileged(8 << 20, command)).succeeded();

    assertThat(output).contains("all 16 checks").doesNotContain("WARNING");
  }

  private static List<String> checks(Run run, String status) {
    return run.rows("checks").stream()
        .filter(check -> check.get("status").getAsString().equals(status))
        .map(check -> check.get("path").getAsString() + " " + check.get("name").getAsString())
        .toList();
  }
}
