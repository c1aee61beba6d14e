package io.pindown.it.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The bytes of MPA on {@code fabric:tcp}, against RFC 5044 and 6581, and peers that differ. */
class StandardMpaTest extends OnDevice {
  private static final HexFormat HEX = HexFormat.of();
  private static final String REQUEST = HEX.formatHex("MPA ID Req Frame".getBytes(ISO_8859_1));
  private static final String REPLY = HEX.formatHex("MPA ID Rep Frame".getBytes(ISO_8859_1));
  private static final ConnectOptions STANDARD =
      ConnectOptions.defaults().withHandshake(Handshake.RDMA_CM);

  private final Listener standard =
      server.listen(
          LOOPBACK,
          ListenOptions.defaults()
              .withHandshake(Handshake.RDMA_CM)
              .withHandshakeTimeout(WAIT)
              .withAdmission(peer -> Admission.accept(peer.greeting())));

  StandardMpaTest() {
    super(TCP);
  }

  private static void send(Socket socket, String hex) throws IOException {
    socket.setSoTimeout((int) WAIT.toMillis());
    socket.getOutputStream().write(HEX.parseHex(hex.replace(" ", "")));
  }

  private static void expect(Socket socket, String hex) throws IOException {
    String packed = hex.replace(" ", "");
    assertThat(HEX.formatHex(socket.getInputStream().readNBytes(packed.length() / 2)))
        .isEqualTo(packed);
  }

  private static String answer(ListenSocket listener, String hex) throws IOException {
    try (Socket socket = new Socket(LOOPBACK.getAddress(), listener.address().getPort())) {
      send(socket, hex);
      return new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "revision 1,              00 01 0002 abcd,           00 01 0002 abcd",
    "with CRC,                40 01 0000,                40 01 0000",
    "revision 2 alone,        00 02 0001 ab,             00 02 0001 ab",
    "depths,                  10 02 0005 0004 0002 ab,   10 02 0005 0002 0004 ab",
    "depths above ours,       10 02 0004 1000 1000,      10 02 0004 0080 0080",
    "depths left open,        10 02 0004 3fff 3fff,      10 02 0004 3fff 3fff",
    "ready by write or read,  50 02 0004 8004 c002,      50 02 0004 8002 8004",
    "ready by read,           10 02 0004 8004 4000,      10 02 0004 8001 4004",
    "ready by send,           10 02 0004 c004 0002,      10 02 0004 8002 8004"
  })
  void theServerAnswersInKind(String what, String request, String reply) throws IOException {
    try (Socket socket = new Socket(LOOPBACK.getAddress(), standard.address().getPort())) {
      send(socket, REQUEST + request);
      expect(socket, REPLY + reply);
      assertThat(standard.accept(WAIT).peer()).as(what).isPresent();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "80 01 0000, no MPA markers",
    "00 03 0000, revision 3",
    "00 81 0000, revision 129",
    "00 01 0201, allows 512 bytes",
    "10 02 0002 0001, lacks its read depths"
  })
  void theServerRejectsWhatItCannotDo(String request, String reason) throws IOException {
    assertThat(answer(standard, REQUEST + request))
        .startsWith("MPA ID Rep Frame\40")
        .contains(reason);
  }

  @Test
  void theClientAsksForPeerToPeerAndSaysWhenItIsReady() throws IOException {
    try (ServerSocket port = new ServerSocket(0, 1, LOOPBACK.getAddress())) {
      InetSocketAddress address = (InetSocketAddress) port.getLocalSocketAddress();
      CompletableFuture<Endpoint> dial =
          elsewhere(() -> client.connect(address, WAIT, STANDARD.withGreeting(new byte[] {7})));
      try (Socket socket = port.accept()) {
        send(socket, "");
        expect(socket, REQUEST + "10 02 0005 8080 8080 07");
        send(socket, REPLY + "10 02 0005 8001 8001 09");
        expect(socket, "000e c140 00000001 0000000000000000 00000000");
        assertThat(await(dial).peer().orElseThrow().greeting()).containsExactly(9);
      }

      CompletableFuture<String> rejected =
          elsewhere(() ->
              refused(Reason.CONNECTION_REFUSED, () -> client.connect(address, WAIT, STANDARD)));
      try (Socket socket = port.accept()) {
        send(socket, REPLY + "30 02 0008 0000 0000 00000600");
        assertThat(await(rejected)).contains("refused: 0x00000600");
      }
    }
  }

  /** RFC 5044 has a server close the socket on a revision that it does not know. */
  @ParameterizedTest
  @CsvSource({"0", "25"})
  void theClientTriesRevisionOneIfTheServerHangsUp(int bytesRead) throws IOException {
    try (ServerSocket port = new ServerSocket(0, 1, LOOPBACK.getAddress())) {
      port.setSoTimeout((int) WAIT.toMillis() / 4);
      InetSocketAddress address = (InetSocketAddress) port.getLocalSocketAddress();
      CompletableFuture<Endpoint> dial =
          elsewhere(() -> client.connect(address, WAIT, STANDARD.withGreeting(new byte[] {7})));
      try (Socket first = port.accept()) {
        first.getInputStream().readNBytes(bytesRead);
      }
      try (Socket second = port.accept()) {
        send(second, REPLY + "00 01 0001 09");
        expect(second, REQUEST + "00 01 0001 07");
        assertThat(await(dial).peer().orElseThrow().greeting()).containsExactly(9);
      }
    }
  }

  @Test
  void aStandardConnectionSaysWhatItLacksAndRefusesIt() {
    Endpoint near = client.connect(standard.address(), WAIT, STANDARD.withGreeting(new byte[508]));
    Region word = region(client, 8);

    assertThat(near.peer().orElseThrow().greeting()).hasSize(508);
    assertThat(near.peer().orElseThrow().lacks())
        .contains(Promise.ATOMICS, Promise.IMMEDIATE_DATA, Promise.SEND_WAITS_FOR_RECEIVE);
    refused(Reason.UNSUPPORTED, () -> near.fetchAndAdd(region(server, 8).remote(), 1, word));
    refused(Reason.UNSUPPORTED, () -> near.send(word, 1));
    assertThat(near.read(region(server, 8).remote(), word).await(WAIT)).isEqualTo(8);
    assertThat(
            refused(
                Reason.TOO_LARGE,
                () ->
                    client.connect(standard.address(), WAIT, STANDARD.withGreeting(new byte[509]))))
        .contains("508");
  }

  @Test
  void aPeerWithAnotherWireProtocolIsToldSo() throws IOException {
    Listener ours = server.listen(LOOPBACK);
    assertThat(refusal(client, standard, ConnectOptions.defaults())).contains("withHandshake");
    assertThat(refusal(client, ours, STANDARD)).contains("withHandshake");
    assertThat(answer(ours, REQUEST + "00 01 000a 50494e444f574e 09 0080")).contains("version 9");
    // The hello of release 0.1.0 gets a refusal in that release's own form.
    assertThat(answer(ours, "5044574e 01 01 0000"))
        .startsWith("PDWN\1\3")
        .contains("older Pindown");

    try (Device other = open(SIMULATOR)) {
      Domain simulated = other.newDomain();
      assertThat(refusal(simulated, ours, ConnectOptions.defaults())).contains("kind of device");
      assertThat(refusal(client, simulated.listen(LOOPBACK), ConnectOptions.defaults()))
          .contains("kind of device");
      refused(Reason.UNSUPPORTED, () -> simulated.connect(standard.address(), WAIT, STANDARD));
    }
  }

  private static String refusal(Domain from, Listener to, ConnectOptions options) {
    return refused(Reason.CONNECTION_REFUSED, () -> from.connect(to.address(), WAIT, options));
  }
}
