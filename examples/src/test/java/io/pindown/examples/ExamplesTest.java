package io.pindown.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.RunningProcess;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the short examples as a user does. Comparing all of the output rules out JVM warnings. */
class ExamplesTest {
  @ParameterizedTest
  @CsvSource({"quick-start, RDMA", "guice, Guice", "netty, Netty"})
  void theGreetingArrives(String example, String name) {
    assertThat(Command.run(ChildJvm.of(Launcher.class, example)).succeeded().strip())
        .isEqualTo("Hello, " + name);
  }

  @Test
  void oneProcessReadsTheGreetingOfAnother() throws Exception {
    try (RunningProcess server = new RunningProcess(hello("0", "serve"))) {
      String port = server.await("Listening on port (\\d+)");

      assertThat(Command.run(hello(port)).succeeded().strip()).isEqualTo("Hello, RDMA");
      assertThat(server.awaitEnd().succeeded().lines()).hasSize(1);
    }
  }

  private static List<String> hello(String port, String... arguments) {
    return ChildJvm.of(
        List.of("--enable-native-access=ALL-UNNAMED", "-Dport=" + port), Hello.class, arguments);
  }

  @Test
  void theWorkQueueReadsEveryRecord() {
    assertThat(Command.run(ChildJvm.of(Launcher.class, "work-queue")).succeeded().strip())
        .isEqualTo("The 10000 records add up to 50005000");
  }

  @Test
  void aDriverIsChosenByTheDevicesName() {
    assertThat(Command.run(ChildJvm.of(Launcher.class, "choose-driver", "sim:ehca")).succeeded())
        .contains("driver verbs", "device sim:efa", "Opened sim:ehca");
  }

  @ParameterizedTest
  @CsvSource({
    "quick-start nope, 1, nope",
    "guice nope, 1, nope",
    "quick-start --help, 0, Usage: bin/example quick-start [DEVICE]",
    "netty --device sim, 2, Usage: bin/example netty [DEVICE]",
    "adopt sim, 2, Usage: bin/example adopt"
  })
  void aMistakeGetsAPlainMessage(String line, int code, String message) {
    Command run = Command.run(ChildJvm.of(Launcher.class, line.split(" ")));

    assertThat(run.exitCode()).isEqualTo(code);
    assertThat(run.output()).contains(message).doesNotContain("Exception", "\tat ");
  }
}
