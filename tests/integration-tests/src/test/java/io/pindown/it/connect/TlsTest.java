package io.pindown.it.connect;

import static io.pindown.testsupport.Certificates.context;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Disconnect.Cause;
import io.pindown.Endpoint;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Peer;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.Transfer;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(strings = {OnDevice.SIMULATOR, OnDevice.TCP})
class TlsTest extends OnDevice {
  private static final ConnectOptions PLAIN = ConnectOptions.defaults();

  private final ConnectOptions trusted = PLAIN.withTls(context("client", "server"));
  private final List<String> admitted = new CopyOnWriteArrayList<>();
  private final ListenOptions plain =
      ListenOptions.defaults()
          .withHandshakeTimeout(WAIT)
          .withAdmission(peer -> {
            admitted.add(nameOf(peer));
            return Admission.accept("the server's key".getBytes(UTF_8));
          });
  private final Listener listener =
      server.listen(LOOPBACK, plain.withTls(context("server", "client")));

  TlsTest(String name) {
    super(name);
  }

  private static String nameOf(Peer peer) {
    return peer.certificates().isEmpty()
        ? "nobody"
        : peer.certificates().getFirst().getSubjectX500Principal().getName();
  }

  private String refusal(InetSocketAddress address, ConnectOptions options) {
    return refused(Reason.CONNECTION_REFUSED, () -> client.connect(address, WAIT, options));
  }

  @Test
  void eachSideLearnsWhoTheOtherIsAndACloseIsStillOrderly() {
    Endpoint near = client.connect(listener.address(), WAIT, trusted);
    Endpoint far = listener.accept(WAIT);

    assertThat(admitted).containsExactly("CN=client");
    assertThat(nameOf(near.peer().orElseThrow())).isEqualTo("CN=server");
    near.close();
    assertThat(await(far.closed()).cause()).isEqualTo(Cause.PEER_CLOSED);
  }

  @Test
  void aClientWithoutATrustedCertificateNeverReachesTheAdmission() {
    assertThat(refusal(listener.address(), PLAIN.withTls(context("", "server"))))
        .contains("TLS failed", "certificate");
    assertThat(refusal(listener.address(), PLAIN.withTls(context("client/forged", "server"))))
        .contains("TLS failed", "certificate");
    assertThat(refusal(listener.address(), PLAIN)).contains("one side uses TLS");
    assertThat(admitted).isEmpty();
  }

  @Test
  void aClientThatStallsInItsHelloGivesWayToAGoodOne() throws IOException {
    ListenOptions narrow = plain.withHandshakeTimeout(Duration.ofDays(1)).withMaxPending(1);
    InetSocketAddress address =
        server.listen(LOOPBACK, narrow.withTls(context("server", "client"))).address();
    try (Socket stalled = new Socket(address.getAddress(), address.getPort())) {
      stalled.getOutputStream().write(new byte[] {22, 3, 3, 1, 0, 1});
      client.connect(address, WAIT, trusted);

      assertThat(admitted).containsExactly("CN=client");
      assertThat(stalled.getInputStream().readAllBytes()).isEmpty();
    }
  }

  @Test
  void aServerNeedsATrustedCertificateThatNamesIt() throws IOException {
    InetSocketAddress otherName =
        new InetSocketAddress(
            InetAddress.getByAddress("other.example", LOOPBACK.getAddress().getAddress()),
            listener.address().getPort());

    assertThat(refusal(listener.address(), PLAIN.withTls(context("client", "client"))))
        .contains("TLS failed", "PKIX");
    assertThat(refusal(otherName, trusted)).contains("TLS failed", "other.example");
    assertThat(refusal(server.listen(LOOPBACK, plain).address(), trusted))
        .contains("one side uses TLS");
    assertThat(admitted).isEmpty();

    ConnectOptions anyName =
        PLAIN.withTls(
            context("client", "server"), tls -> tls.setEndpointIdentificationAlgorithm(""));
    assertThat(client.connect(otherName, WAIT, anyName).peer()).isPresent();
  }

  @Test
  void aClientThatIsTooSlowIsNotAnsweredInPlainText() throws IOException {
    ListenOptions brisk = plain.withHandshakeTimeout(Duration.ofMillis(50));
    int port =
        server.listen(LOOPBACK, brisk.withTls(context("server", "client"))).address().getPort();
    try (Socket socket = new Socket(LOOPBACK.getAddress(), port)) {
      assertThat(socket.getInputStream().readAllBytes()).isEmpty();
    }
  }

  @Test
  void theStandardHandshakeHasNoTls() {
    refused(Reason.INVALID_ARGUMENT, () -> trusted.withHandshake(Handshake.RDMA_CM));
  }

  @Test
  void aCaptureShowsNeitherGreetingsNorPayload() throws IOException {
    assertThat(capture(server.listen(LOOPBACK, plain), PLAIN))
        .contains("the client's password", "the server's key")
        .matches(seen -> seen.contains("the payload") == device.name().startsWith(TCP));
    assertThat(capture(listener, trusted))
        .doesNotContain("the client's password", "the server's key", "the payload");
  }

  /** The relay forwards single bytes, so each TLS record also arrives in pieces. */
  private String capture(Listener through, ConnectOptions options) throws IOException {
    try (Relay relay = new Relay(through.address(), 1, _ -> false)) {
      Endpoint near =
          client.connect(
              relay.address(), WAIT, options.withGreeting("the client's password".getBytes(UTF_8)));
      Region sent = region(client, 16);
      Region received = region(server, 16);
      sent.segment().setString(0, "the payload");
      Transfer arrival = through.accept(WAIT).receive(received);
      near.send(sent).await(WAIT);
      arrival.await(WAIT);

      assertThat(received.segment().getString(0)).isEqualTo("the payload");
      return relay.captured();
    }
  }

  @Test
  void longTransfersCrossInBothDirectionsAtOnce() {
    byte[] bytes = new byte[(5 << 20) + 13];
    new Random(1).nextBytes(bytes);
    Region source = region(client, bytes.length);
    source.segment().copyFrom(MemorySegment.ofArray(bytes));
    Region table = region(server, bytes.length);
    table.segment().copyFrom(source.segment());
    Region written = region(server, bytes.length);
    Region read = region(client, bytes.length);
    Endpoint near = client.connect(listener.address(), WAIT, trusted);
    Endpoint far = listener.accept(WAIT);

    Transfer up = near.write(source, written.remote());
    Transfer down = far.write(table, read.remote());
    up.await(WAIT);
    down.await(WAIT);
    assertThat(written.segment().mismatch(source.segment())).isEqualTo(-1);
    assertThat(read.segment().mismatch(source.segment())).isEqualTo(-1);
  }
}
