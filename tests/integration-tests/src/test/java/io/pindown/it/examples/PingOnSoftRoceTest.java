package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.cli.internal.Main;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.RunningProcess;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The client runs in this JVM, since another would take long to start here. */
@Tag("guest")
@Timeout(value = 8, unit = TimeUnit.MINUTES)
class PingOnSoftRoceTest {
  @ParameterizedTest
  @CsvSource({
    "siw0, siw0, pindown, 192.0.2.2",
    "siw0, fabric:tcp, rdma-cm, 192.0.2.2",
    "rxe0, rxe0, rdma-cm, 192.0.2.1"
  })
  void eitherHandshakeWorks(String server, String client, String handshake, String host)
      throws Exception {
    StringWriter log = new StringWriter();
    String both = "ping --handshake=" + handshake + " --device=";
    var serving =
        CompletableFuture.supplyAsync(
            () -> run(log, both + server + " --once --listen=" + host + ":0"));
    Matcher listening = Pattern.compile("Listening on (\\S+) ").matcher("");
    while (!listening.reset(log.toString()).find()) {
      assertThat(serving).as("%s", log).isNotDone();
      Thread.sleep(20);
    }
    String line =
        both + client + " --sizes=8,64K --seconds=0.02 --timeout=60 " + listening.group(1);
    assertThat(run(log, line)).as("%s", log).isZero();
    assertThat(serving.get()).as("%s", log).isZero();
  }

  private static int run(StringWriter log, String line) {
    PrintWriter out = new PrintWriter(log, true);
    return Main.run(new Terminal(out, out, false, false), _ -> {}, line.split(" "));
  }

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
