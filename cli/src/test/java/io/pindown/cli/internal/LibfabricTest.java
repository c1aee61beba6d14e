package io.pindown.cli.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The commands and libfabric, each in a JVM of its own, since a library is never unloaded. */
class LibfabricTest {
  @ParameterizedTest
  @ValueSource(strings = {"devices", "doctor", "verify --device=fabric:tcp"})
  void aMissingLibraryGetsItsRemedy(String line) {
    Facilities.requireLinux();

    Command run = run(line, Map.of("PINDOWN_LIBFABRIC", "/no/such/libfabric.so.1"));

    assertThat(run.output().replaceAll("\\s+", " "))
        .contains("/no/such/libfabric.so.1", "install libfabric1")
        .doesNotContain("Exception");
  }

  @Test
  void verifyPassesOnTcpAndLoadsTheLibraryForNoOtherDevice() {
    Facilities.requireLibfabric();
    Map<String, String> traced = Map.of("LD_DEBUG", "files");

    assertThat(run("verify --device=fabric:tcp", traced).succeeded())
        .contains("all 11 checks", "libfabric.so");
    assertThat(run("verify", traced).succeeded()).doesNotContain("libfabric.so");
  }

  private static Command run(String line, Map<String, String> environment) {
    return Command.run(ChildJvm.of(Main.class, line.split(" ")), environment);
  }
}
