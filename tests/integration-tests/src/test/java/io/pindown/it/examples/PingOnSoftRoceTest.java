package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.cli.internal.Main;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.RunningProcess;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("guest")
class PingOnSoftRoceTest {
  @Test
  void twoProcessesCheckAndMeasureTheDefaultDevice() throws Exception {
    try (RunningProcess server =
        new RunningProcess(ChildJvm.of(Main.class, "ping", "--listen", "127.0.0.1:0", "--once"))) {
      String address = server.await("Listening on (\\S+) with rxe0");

      String output =
          Command.run(
                  ChildJvm.of(
                      Main.class,
                      "ping",
                      address,
                      "--sizes=8,256K",
                      "--seconds=0.05",
                      "--timeout=60"))
              .succeeded();

      assertThat(output.replaceAll(" +", " "))
          .contains("From rxe0 to rxe0", "read 8 bytes", "write 256 KiB", "send 256 KiB", "Passed");
      assertThat(server.awaitEnd().succeeded()).contains("is done");
    }
  }
}
