package io.pindown.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.cli.internal.Main;
import io.pindown.examples.kv.KeyValue;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.RunningProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The examples and {@code ping} as a user without an adapter or privileges runs them. */
class BetweenProcessesOnTcpTest {
  private static final int TIMEOUT_SECONDS = 3;

  /** For a JVM to exit on a loaded machine. Far below the driver's own timeout. */
  private static final Duration MARGIN = Duration.ofSeconds(5);

  private static final String DEVICE = "--device=fabric:tcp?peerTimeoutMs=60000";
  private static final String TIMEOUT = "--timeout=" + TIMEOUT_SECONDS;

  private final List<RunningProcess> processes = new ArrayList<>();

  @AfterEach
  void killAll() {
    processes.forEach(RunningProcess::kill);
  }

  @ParameterizedTest
  @ValueSource(strings = {"KILL", "STOP"})
  void theKeyValueServiceCountsAndNoticesWhoDies(String signal) throws Exception {
    RunningProcess server = start(KeyValue.class, "serve", "--port=0");
    String port = "--port=" + server.await("Serving .* port (\\d+)");
    if (signal.equals("KILL")) {
      RunningProcess polite = start(KeyValue.class, "add", "n", "2", "--times=500", port);
      assertThat(polite.awaitEnd().succeeded()).isEqualTo("1000");
      server.await("client-" + polite.pid() + " said goodbye");
      RunningProcess doomed =
          start(KeyValue.class, "add", "m", "1", "--times=" + Long.MAX_VALUE, port);
      server.await("client-" + doomed.pid() + " joined");
      doomed.kill();
      server.await("client-" + doomed.pid() + " crashed");
    }

    RunningProcess client =
        start(KeyValue.class, "add", "n", "1", "--times=" + Long.MAX_VALUE, port, TIMEOUT);
    server.await("client-" + client.pid() + " joined");

    assertFailsInTime(server, signal, client, 1, "127.0.0.1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"KILL", "STOP"})
  void pingMeasuresAndNoticesADeadServer(String signal) throws Exception {
    RunningProcess server = start(Main.class, "ping", "--listen=127.0.0.1:0");
    String address = server.await("Listening on (\\S+) with fabric:tcp");
    if (signal.equals("KILL")) {
      String table = start(Main.class, "ping", address, "--seconds=0.02").awaitEnd().succeeded();
      assertThat(table.replaceAll(" +", " ")).contains("read 8 bytes", "send 1 MiB", "Passed");
      server.await("is done");
    }

    RunningProcess client = start(Main.class, "ping", address, "--seconds=60", TIMEOUT);
    server.await("connected");

    assertFailsInTime(server, signal, client, 3, address);
  }

  private static void assertFailsInTime(
      RunningProcess server, String signal, RunningProcess client, int code, String message)
      throws InterruptedException {
    server.signal(signal);
    long start = System.nanoTime();
    Command end = client.awaitEnd();

    assertThat(Duration.ofNanos(System.nanoTime() - start))
        .isLessThan(MARGIN.plusSeconds(TIMEOUT_SECONDS));
    assertThat(end.exitCode()).as(end.output()).isEqualTo(code);
    assertThat(end.output().lines().toList().getLast())
        .contains(message)
        .doesNotContain("Exception");
  }

  /** Root runs it as the user nobody, where the tests may change users. */
  private RunningProcess start(Class<?> main, String... arguments) throws IOException {
    List<String> command = new ArrayList<>(ChildJvm.of(main, arguments));
    command.add(DEVICE);
    processes.add(
        new RunningProcess(
            Facilities.isFullRun() ? ChildJvm.unprivileged(8 << 20, command) : command));
    return processes.getLast();
  }
}
