package io.pindown.core;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.ListenOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.spi.Work.Opcode;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The core's handshake on a data path whose answers the test gives. */
class ProbingTest extends OnRecordingDriver {
  private static final Duration WAIT = Duration.ofSeconds(30);

  private WorkQueue server;
  private WorkQueue client;
  private ScriptedQueue serversDevice;
  private ScriptedQueue clientsDevice;
  private InetSocketAddress address;

  @BeforeEach
  void listen() {
    server = domain.newWorkQueue();
    serversDevice = driver.queues.getLast();
    client = domain.newWorkQueue();
    clientsDevice = driver.queues.getLast();
    address =
        server
            .listen(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                ListenOptions.defaults().withHandshakeTimeout(WAIT))
            .address();
  }

  private Connection dial(Duration timeout) {
    Connection connection = client.newConnection();
    connection.startConnect(address, timeout, ConnectOptions.defaults());
    return connection;
  }

  private static void await(BooleanSupplier condition) {
    long deadline = System.nanoTime() + WAIT.toNanos();
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).isPositive();
      LockSupport.parkNanos(1_000_000);
    }
  }

  private static void awaitProbe(ScriptedQueue device) {
    await(() -> !device.posted.isEmpty());
    assertThat(device.posted).extracting(ScriptedQueue.Piece::opcode).containsExactly(Opcode.PROBE);
  }

  private static Kind next(WorkQueue queue) {
    List<Kind> kinds = new ArrayList<>();
    queue.poll(done -> kinds.add(done.kind()), 1, WAIT);
    return kinds.getFirst();
  }

  private PindownException clientsFailure() {
    List<PindownException> failures = new ArrayList<>();
    client.poll(done -> done.failure().ifPresent(failures::add), 1, WAIT);
    assertThat(failures).hasSize(1);
    return failures.getFirst();
  }

  @Test
  void neitherSideIsConnectedUntilBothProbesHaveSucceeded() {
    dial(WAIT);
    awaitProbe(clientsDevice);
    clientsDevice.succeed(0);
    awaitProbe(serversDevice);
    assertThat(client.poll(_ -> {}, 1) + server.poll(_ -> {}, 1)).isZero();
    serversDevice.succeed(0);

    assertThat(next(client)).isEqualTo(Kind.CONNECTED);
    assertThat(next(server)).isEqualTo(Kind.CONNECTED);
  }

  @Test
  void aPathThatWorksOneWayFailsWithTheServersReason() {
    dial(WAIT);
    awaitProbe(clientsDevice);
    clientsDevice.succeed(0);
    awaitProbe(serversDevice);
    serversDevice.fail(0, Reason.CONNECTION_LOST, "no route back");

    assertThat(clientsFailure()).hasMessageContainingAll("not through the device", "no route back");
    assertThat(server.poll(_ -> {}, 1)).isZero();
  }

  @Test
  void aSilentPathIsBlamedAndNotAFirewall() {
    dial(Duration.ofSeconds(3));

    assertThat(clientsFailure()).hasMessageContaining("not through the device within 3000 ms");
  }

  @Test
  void aServerThatClosesAtOnceHasStillAccepted() {
    dial(WAIT);
    awaitProbe(clientsDevice);
    clientsDevice.succeed(0);
    awaitProbe(serversDevice);
    // The device's news of the close may come before the server's last word does.
    int number = clientsDevice.posted.getFirst().connection();
    clientsDevice.report(sink -> sink.broken(number, Reason.CONNECTION_LOST, "the peer is gone"));
    await(() -> !clientsDevice.calls.isEmpty());
    serversDevice.succeed(0);

    assertThat(next(client)).isEqualTo(Kind.CONNECTED);
    assertThat(next(client)).isEqualTo(Kind.DISCONNECTED);
  }
}
