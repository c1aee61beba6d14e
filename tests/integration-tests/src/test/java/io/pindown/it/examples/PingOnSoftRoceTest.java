package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.cli.internal.Main;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.RunningProcess;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The client runs in this JVM, since another would take long to start here. */
@Tag("guest")
@Timeout(value = 8, unit = TimeUnit.MINUTES)
class PingOnSoftRoceTest {
  @Test
  void twoProcessesCheckAndMeasureTheDefaultDevice() throws Exception {
    try (RunningProcess server =
        new RunningProcess(ChildJvm.of(Main.class, "ping", "--listen", "127.0.0.1:0", "--once"))) {
      String address = server.await("Listening on (\\S+) with rxe0");

      StringWriter output = new StringWriter();
      Terminal terminal =
          new Terminal(new PrintWriter(output), new PrintWriter(output), false, false);

      int code =
          Main.run(
              terminal,
              _ -> {},
              "ping",
              address,
              "--sizes=8,256K",
              "--seconds=0.05",
              "--timeout=60");

      System.out.println(output);
      assertThat(code).isZero();

      assertThat(output.toString().replaceAll(" +", " "))
          .contains("From rxe0 to rxe0", "read 8 bytes", "write 256 KiB", "send 256 KiB", "Passed");
      assertThat(server.awaitEnd().succeeded()).contains("is done");
    }
  }
}
