package io.pindown.core.datapath;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Admission;
import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.EndpointAddress;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Listener;
import io.pindown.PindownException.Reason;
import io.pindown.Transfer;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** Clients and servers that do not keep to the protocol, written as raw sockets. */
class HandshakeTest extends OnSimulator {
  private final Listener listener =
      server.listen(
          LOOPBACK, ListenOptions.defaults().withHandshakeTimeout(FOREVER).withMaxPending(4));

  private static Socket open(ListenSocket listener, byte... bytes) throws IOException {
    Socket socket = new Socket(listener.address().getAddress(), listener.address().getPort());
    socket.setSoTimeout(30_000);
    socket.getOutputStream().write(bytes);
    return socket;
  }

  private static String answer(Socket socket) throws IOException {
    try (socket) {
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }

  private static byte[] hello(int version, EndpointAddress address) {
    byte[] bytes = address.toBytes();
    return ByteBuffer.allocate(18 + bytes.length)
        .put("PDWN".getBytes(UTF_8))
        .put((byte) version)
        .put((byte) 1)
        .putShort((short) (10 + bytes.length))
        .putShort((short) 4)
        .put("acme".getBytes(UTF_8))
        .putShort((short) bytes.length)
        .put(bytes)
        .putShort((short) 0)
        .array();
  }

  @Test
  void strangersAreToldWhatIsWrongWithoutWaitingForMore() throws IOException {
    EndpointAddress foreign = EndpointAddress.ofPayload(new byte[] {1, 2, 3});

    assertThat(answer(open(listener, "GET / HTTP/1.1\r\n\r\n".getBytes(UTF_8))))
        .contains("does not speak Pindown's protocol");
    assertThat(answer(open(listener, hello(1, foreign)))).contains("version 1", "version 2");
    assertThat(answer(open(listener, hello(2, foreign))))
        .contains("device sim cannot connect to device acme");
    assertThat(answer(open(listener, "PDWN\2\1\177\177".getBytes(UTF_8))))
        .contains("at most 8192 bytes");
    assertThat(answer(open(listener, "PDWN\2\1\0\3\0\7x".getBytes(UTF_8)))).contains("cut short");
    refused(Reason.TIMEOUT, () -> listener.accept(Duration.ZERO));
  }

  @Test
  void peersThatNobodyAcceptsAreBounded() {
    for (int index = 0; index < 4; index++) {
      client.connect(listener.address(), WAIT);
    }
    assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(listener.address(), WAIT)))
        .contains("4 peers that wait");
    listener.accept(WAIT);

    assertThat(client.connect(listener.address(), WAIT).peer()).isPresent();
  }

  @Test
  void aSlowClientAndASlowAdmissionRunOutOfTime() throws IOException {
    Listener brisk =
        server.listen(
            LOOPBACK,
            ListenOptions.defaults()
                .withHandshakeTimeout(Duration.ofMillis(100))
                .withAdmission(_ -> {
                  LockSupport.parkNanos(WAIT.toNanos());
                  return Admission.accept();
                }));

    assertThat(answer(open(brisk, "PD".getBytes(UTF_8)))).contains("took longer than 100 ms");
    assertThat(refused(Reason.CONNECTION_REFUSED, () -> client.connect(brisk.address(), WAIT)))
        .contains("took");
  }

  @Test
  void aSocketThatClosesWithNoGoodbyeIsACrash() throws IOException {
    Endpoint ghost = client.newEndpoint();
    Endpoint accepted;
    try (Socket socket = open(listener, hello(2, ghost.address()))) {
      DataInputStream welcome = new DataInputStream(socket.getInputStream());
      welcome.skipNBytes(8);
      welcome.skipNBytes(welcome.readShort());
      ghost.connect(EndpointAddress.fromBytes(welcome.readNBytes(welcome.readShort())));
      socket.getOutputStream().write("PDWN\2\4\0\0".getBytes(UTF_8));
      accepted = listener.accept(WAIT);
    }
    Transfer receive = accepted.receive(region(server, 8));

    assertThat(await(accepted.closed()).cause()).isEqualTo(Disconnect.Cause.PEER_LOST);
    assertThat(refused(Reason.CONNECTION_LOST, receive::bytes)).contains("without closing");
  }

  @Test
  void aServerThatIsSilentOrSpeaksAnotherProtocolIsGivenUp() throws IOException {
    try (ServerSocket other = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
      InetSocketAddress address = (InetSocketAddress) other.getLocalSocketAddress();
      refused(Reason.TIMEOUT, () -> client.connect(address, Duration.ofMillis(100)));
      other.accept().close();

      CompletableFuture<String> dial =
          CompletableFuture.supplyAsync(
              () -> refused(Reason.CONNECTION_REFUSED, () -> client.connect(address, WAIT)));
      try (Socket socket = other.accept()) {
        socket.getOutputStream().write("SSH-2.0\r\n".getBytes(UTF_8));
        assertThat(await(dial)).contains("does not speak Pindown's protocol");
      }
    }
  }
}
