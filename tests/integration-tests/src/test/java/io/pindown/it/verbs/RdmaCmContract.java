package io.pindown.it.verbs;

import static io.pindown.it.verbs.Link.WAIT;
import static io.pindown.it.verbs.Link.assertFails;
import static io.pindown.it.verbs.Link.assertSameBytes;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Disconnect.Cause;
import io.pindown.Endpoint;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Listener;
import io.pindown.Peer;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.WorkCompletion.Kind;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What {@code Handshake.RDMA_CM} does on any verbs device, with Pindown on both sides. */
abstract class RdmaCmContract {
  static final ConnectOptions DIAL = ConnectOptions.defaults().withHandshake(Handshake.RDMA_CM);
  static final ListenOptions LISTEN =
      ListenOptions.defaults().withHandshake(Handshake.RDMA_CM).withHandshakeTimeout(WAIT);

  Link link;

  /** Returns the name of the device, which is ready to be opened. */
  abstract String device();

  abstract String host();

  abstract boolean isIwarp();

  @BeforeEach
  void open() {
    link = new Link(device());
  }

  @AfterEach
  void close() {
    link.close();
  }

  InetSocketAddress anyPort() {
    return new InetSocketAddress(InetAddress.ofLiteral(host()), 0);
  }

  Listener listen(Function<Peer, Admission> admission) {
    return link.domain.listen(anyPort(), LISTEN.withAdmission(admission));
  }

  Endpoint connect(ListenSocket listener, byte[] greeting) {
    return link.domain.connect(listener.address(), WAIT, DIAL.withGreeting(greeting));
  }

  private static byte[] random(int length) {
    byte[] bytes = new byte[length];
    new Random(length).nextBytes(bytes);
    return bytes;
  }

  @Test
  void theLongestGreetingsArriveAndOneByteMoreIsRefusedWithTheLimit() {
    int request = isIwarp() ? 251 : 56;
    int reply = isIwarp() ? 251 : 196;
    Listener listener = listen(_ -> Admission.accept(random(reply)));
    Peer server = connect(listener, random(request)).peer().orElseThrow();
    Peer client = listener.accept(WAIT).peer().orElseThrow();
    assertThat(server.greeting()).isEqualTo(random(reply));
    assertThat(client.greeting()).isEqualTo(random(request));
    assertThat(server.socketAddress()).isEqualTo(listener.address());
    assertThat(client.socketAddress()).isEqualTo(server.localAddress());

    assertFails(Reason.TOO_LARGE, () -> connect(listener, random(request + 1)))
        .hasMessageContaining("at most " + request + " bytes");
    Listener wordy = listen(_ -> Admission.accept(random(reply + 1)));
    assertFails(Reason.CONNECTION_REFUSED, () -> connect(wordy, new byte[0]))
        .hasMessageContaining("at most " + reply + " bytes");
  }

  @Test
  void aShortGreetingIsPaddedOnlyWhereThePeerSaysSo() {
    Listener listener = listen(_ -> Admission.accept());
    connect(listener, random(3));
    Peer client = listener.accept(WAIT).peer().orElseThrow();
    assertThat(client.greeting()).isEqualTo(Arrays.copyOf(random(3), isIwarp() ? 3 : 56));
    assertThat(client.lacks().contains(Promise.EXACT_GREETING)).isEqualTo(!isIwarp());
    assertThat(client.lacks()).contains(Promise.ORDERLY_CLOSE);
  }

  @Test
  void aRejectionCarriesItsReasonAndAClosedPortRefuses() {
    Listener listener =
        listen(peer -> Admission.refuse("no " + new String(peer.greeting(), UTF_8).trim()));
    assertFails(Reason.CONNECTION_REFUSED, () -> connect(listener, "tenants".getBytes(UTF_8)))
        .hasMessageEndingWith("the peer refused: no tenants.");
    Listener wordy = listen(_ -> Admission.refuse("x" + "é".repeat(500)));
    assertFails(Reason.CONNECTION_REFUSED, () -> connect(wordy, new byte[0]))
        .hasMessageEndingWith(": x" + "é".repeat(73) + ".");
    listener.close();
    assertFails(Reason.CONNECTION_REFUSED, () -> connect(listener, new byte[0]))
        .hasMessageContaining("Check that a listener");
  }

  @Test
  void anEarlyReceiveTakesTheFirstMessageAndTransfersMoveTheirBytes() throws Exception {
    Endpoint server = link.domain.newEndpoint();
    Region inbox = link.region(64);
    Transfer first = server.receive(inbox);
    Listener listener = listen(_ -> Admission.accept().on(server));
    Endpoint client = connect(listener, new byte[0]);
    Region message = link.region(64);
    client.send(message).await(WAIT);
    assertThat(listener.accept(WAIT)).isSameAs(server);
    first.await(WAIT);
    assertSameBytes(inbox, message);

    Region source = link.region(100_000);
    Region middle = link.region(100_000);
    Region target = link.pooled(100_000);
    server.write(source, middle.remote());
    server.read(middle.remote(), target).await(WAIT);
    assertSameBytes(target, source);

    Transfer never = server.receive(inbox);
    client.close();
    assertFails(Reason.CONNECTION_LOST, never);
    assertThat(server.closed().toCompletableFuture().get(30, TimeUnit.SECONDS).cause())
        .isEqualTo(Cause.PEER_CLOSED);
  }

  @Test
  void aSendWithNoReceiveWaitsOrOnIwarpEndsTheConnectionAndSaysWhy() {
    Listener listener = listen(_ -> Admission.accept());
    Endpoint client = connect(listener, new byte[0]);
    Endpoint server = listener.accept(WAIT);
    assertThat(client.peer().orElseThrow().lacks().contains(Promise.SEND_WAITS_FOR_RECEIVE))
        .isEqualTo(isIwarp());
    Transfer answer = client.receive(link.region(8));
    Transfer send = client.send(link.region(8));
    if (isIwarp()) {
      assertFails(Reason.CONNECTION_LOST, answer).hasMessageContaining("found no receive");
    } else {
      assertFails(Reason.TIMEOUT, () -> send.await(Duration.ofMillis(50)));
      server.receive(link.region(8)).await(WAIT);
      assertThat(send.await(WAIT)).isEqualTo(8);
    }
  }

  @Test
  void aWorkQueueServesAndDialsAndListensOnTheWildcard() {
    Queues queues = new Queues(link, isIwarp() ? 0 : 4);
    Region inbox = link.region(8);
    Connection server = queues.servers.newConnection();
    var _ = isIwarp() ? server.receive(inbox, 0, 8, 7) : queues.servers.receive(inbox, 0, 8, 7);
    ListenOptions options = LISTEN.withAdmission(_ -> Admission.accept().on(server));
    int port = queues.servers.listen(new InetSocketAddress(0), options).address().getPort();
    Connection client =
        queues.clients.connect(new InetSocketAddress(anyPort().getAddress(), port), WAIT, DIAL);
    Region message = link.region(8);
    client.send(message, 0, 8, 1);
    queues.clients.flush();
    assertThat(Queues.take(queues.servers, 2))
        .map(Queues.Done::kind)
        .containsExactly(Kind.CONNECTED, Kind.RECEIVE);
    assertSameBytes(inbox, message);
  }

  @Test
  void aPortInUseIsRefused() {
    Listener listener = listen(_ -> Admission.accept());
    assertFails(Reason.UNAVAILABLE, () -> link.domain.listen(listener.address(), LISTEN))
        .hasMessageContaining("EADDRINUSE");
  }
}
