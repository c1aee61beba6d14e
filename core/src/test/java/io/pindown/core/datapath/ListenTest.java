package io.pindown.core.datapath;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Disconnect.Cause;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Listener;
import io.pindown.Peer;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ListenTest extends OnSimulator {
  private final Listener listener = server.listen(LOOPBACK);

  @Test
  void greetingsTravelBothWaysAndTheClientCanUseAKeyAtOnce() {
    Region table = region(server, 8);
    table.segment().setString(0, "value");
    Listener greeting =
        server.listen(
            LOOPBACK,
            ListenOptions.defaults()
                .withAdmission(_ -> Admission.accept(table.remote().toBytes())));
    Endpoint near =
        client.connect(
            greeting.address(),
            WAIT,
            ConnectOptions.defaults().withGreeting(new byte[Peer.MAX_GREETING]));
    Region copy = region(client, 8);
    near.read(RemoteRegion.fromBytes(near.peer().orElseThrow().greeting()), copy).await(WAIT);

    assertThat(copy.segment().getString(0)).isEqualTo("value");
    assertThat(greeting.accept(WAIT).peer().orElseThrow().greeting()).hasSize(Peer.MAX_GREETING);
  }

  @Test
  void aPeerThatIsTurnedAwayIsToldWhyButNotWhatTheServerThrew() {
    Listener picky =
        server.listen(
            LOOPBACK,
            ListenOptions.defaults()
                .withAdmission(peer -> {
                  if (peer.greeting().length == 0) {
                    throw new IllegalStateException("a secret");
                  }
                  return Admission.refuse("wrong pass\u001b[0m ünï");
                }));
    ConnectOptions options = ConnectOptions.defaults().withGreeting("guess".getBytes(UTF_8));

    assertThat(
            refused(
                Reason.CONNECTION_REFUSED, () -> client.connect(picky.address(), WAIT, options)))
        .contains("127.0.0.1:", "wrong pass [0m ünï");
    assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(picky.address(), WAIT)))
        .doesNotContain("secret");
    refused(Reason.TIMEOUT, () -> picky.accept(Duration.ZERO));
  }

  /** Which side reports the break first is a race. */
  @RepeatedTest(30)
  void aGoodbyeIsToldFromABreakAndErrorsNameThePeer() {
    Endpoint leaving = client.connect(listener.address(), WAIT);
    Endpoint left = listener.accept(WAIT);
    Transfer last = left.receive(region(server, 8));
    leaving.send(region(client, 8)).await(WAIT);
    Thread.currentThread().interrupt();
    leaving.close();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(await(left.closed()).cause()).isEqualTo(Cause.PEER_CLOSED);
    assertThat(await(leaving.closed()).cause()).isEqualTo(Cause.CLOSED);
    assertThat(last.bytes()).isEqualTo(8);

    Endpoint failing = client.connect(listener.address(), WAIT);
    Endpoint victim = listener.accept(WAIT);
    assertThat(
            refused(
                Reason.ACCESS_DENIED,
                () -> failing.read(new RemoteRegion(0, 8, 12345), region(client, 8)).await(WAIT)))
        .contains("to 127.0.0.1:" + listener.address().getPort());
    assertThat(await(failing.closed()).cause()).isEqualTo(Cause.FAILED);
    assertThat(await(victim.closed()).cause()).isEqualTo(Cause.PEER_LOST);
    assertThat(await(victim.closed()).message()).contains("The peer reports: A read of 8");
  }

  @Test
  void aQueueReportsArrivalThenMessagesThenTheEnd() {
    WorkQueue queue = server.newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(1));
    ListenSocket socket = queue.listen(LOOPBACK, ListenOptions.defaults().withMaxPending(1));
    for (int round = 0; round < 20; round++) {
      assertThat(queue.receive(region(server, 8), 0, 8, 1)).isTrue();
      try (WorkQueue other = client.newWorkQueue()) {
        assertThat(other.connect(socket.address(), WAIT).send(region(client, 8), 0, 8, 2)).isTrue();
        assertThat(take(other, 1)).extracting(Done::kind).containsExactly(Kind.SEND);
      }
      List<Done> news = take(queue, 3);
      assertThat(news)
          .extracting(Done::kind)
          .containsExactly(Kind.CONNECTED, Kind.RECEIVE, Kind.DISCONNECTED);
      try (Connection connection = news.getFirst().connection()) {
        assertThat(connection.disconnection().orElseThrow().cause()).isEqualTo(Cause.PEER_CLOSED);
      }
    }
    queue.close();
    refused(Reason.CONNECTION_REFUSED, () -> client.connect(socket.address(), WAIT));
  }

  @Test
  void closingTheDomainOrTheQueueEndsAConnectThatWaitsForItsAnswer() throws IOException {
    WorkQueue queue = client.newWorkQueue();
    try (ServerSocket silent = new ServerSocket(0, 2, LOOPBACK.getAddress())) {
      InetSocketAddress address = (InetSocketAddress) silent.getLocalSocketAddress();
      closeDuring(silent, queue::close, () -> queue.connect(address, FOREVER));
      closeDuring(silent, client::close, () -> client.connect(address, FOREVER));
    }
  }

  private static void closeDuring(ServerSocket silent, Runnable close, Runnable connect)
      throws IOException {
    CompletableFuture<String> connecting =
        CompletableFuture.supplyAsync(
            () -> refused(Reason.CLOSED, connect), Thread.ofPlatform().daemon()::start);
    try (Socket accepted = silent.accept()) {
      assertThat(accepted.getInputStream().read()).isNotNegative();
      close.run();
      assertThat(await(connecting)).contains("closed meanwhile");
    }
  }

  @Test
  void closingTheDomainEndsItsListenerItsAcceptsAndThePeersItHadNotTaken() {
    Endpoint untaken = client.connect(listener.address(), WAIT);
    Listener idle = server.listen(LOOPBACK);
    CompletableFuture<String> accept =
        asleepIn(() -> refused(Reason.CLOSED, () -> idle.accept(FOREVER)));
    server.close();

    assertThat(await(accept)).contains("the listener is closed");
    assertThat(await(untaken.closed()).cause()).isIn(Cause.PEER_CLOSED, Cause.PEER_LOST);
    assertThat(client.listen(listener.address()).address()).isEqualTo(listener.address());
  }

  @Test
  void aBadAddressIsRefusedWithTheCause() {
    assertThat(refused(Reason.UNAVAILABLE, () -> server.listen(listener.address())))
        .contains("Address already in use");
    refused(
        Reason.NOT_FOUND,
        () -> server.listen(InetSocketAddress.createUnresolved("nowhere.invalid", 1)));
    refused(
        Reason.NOT_FOUND,
        () -> client.connect(InetSocketAddress.createUnresolved("nowhere.invalid", 1), WAIT));
    refused(
        Reason.INVALID_ARGUMENT,
        () -> ConnectOptions.defaults().withGreeting(new byte[Peer.MAX_GREETING + 1]));
  }

  @Test
  void connectionsAreFlightRecorderEvents(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("connections.jfr");
    try (Recording recording = new Recording()) {
      recording.start();
      client.connect(listener.address(), WAIT).close();
      recording.dump(file);
    }
    String peer = "127.0.0.1:" + listener.address().getPort();
    // The file groups events by thread, and the progress thread may be the one to record the end.
    List<RecordedEvent> ours =
        RecordingFile.readAllEvents(file).stream()
            .filter(event -> event.hasField("peer") && event.getString("peer").equals(peer))
            .sorted(Comparator.comparing(RecordedEvent::getStartTime))
            .toList();

    assertThat(ours)
        .extracting(event -> event.getEventType().getName())
        .containsExactly("io.pindown.Connect", "io.pindown.Disconnect");
    assertThat(ours.getLast().getString("cause")).isEqualTo("CLOSED");
  }
}
