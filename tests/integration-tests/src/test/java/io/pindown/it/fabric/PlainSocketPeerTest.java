package io.pindown.it.fabric;

import static io.pindown.it.fabric.Pair.WAIT;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A peer that writes standard frames to a plain socket, and then does not behave. */
class PlainSocketPeerTest {
  private final Pair pair = new Pair("peerTimeoutMs=2000");
  private final Socket peer = new Socket();
  private final Region region = pair.region(40_000);
  private final RemoteRegion remote = region.remote();
  private Endpoint server;

  @BeforeEach
  void connect() throws IOException {
    Listener listener =
        pair.domain.listen(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            ListenOptions.defaults().withHandshake(Handshake.RDMA_CM));
    peer.connect(listener.address());
    peer.setSoTimeout((int) WAIT.toMillis());
    peer.getOutputStream().write("MPA ID Req Frame\0\1\0\0".getBytes(US_ASCII));
    peer.getInputStream().readNBytes(20);
    server = listener.accept(WAIT);
  }

  @AfterEach
  void close() throws IOException {
    peer.close();
    pair.close();
  }

  private byte[] write(long address, int length) {
    ByteBuffer frame = ByteBuffer.allocate(20 + length).putChar((char) (14 + length));
    return frame.putChar((char) 0xc140).putInt((int) remote.key()).putLong(address).array();
  }

  private Disconnect end() throws Exception {
    return server.closed().toCompletableFuture().get(WAIT.toSeconds(), TimeUnit.SECONDS);
  }

  /** Returns the layer, type and code of the one frame that comes before the end of the stream. */
  private String terminateCode() throws IOException {
    byte[] bytes = peer.getInputStream().readAllBytes();
    assertThat(HexFormat.of().formatHex(bytes, 2, 4)).isEqualTo("4147");
    return HexFormat.of().formatHex(bytes, 20, 22);
  }

  @Test
  void theTerminateMessageArrivesAlthoughMuchIsUnreadAndThePeerHasSaidAll() throws Exception {
    // The frame fills two reads exactly, so that a third would find the end of the stream.
    peer.getOutputStream().write(write(remote.address() + 10_000, 32_748));
    peer.shutdownOutput();

    assertThat(terminateCode()).isEqualTo("1101");
    assertThat(end().message()).contains("outside the target's region");
  }

  @Test
  void aPeerThatIgnoresTheTerminateMessageIsDropped() throws Exception {
    peer.getOutputStream().write(write(remote.address() - 4, 8));

    assertThat(end().message()).contains("outside the target's region");
  }

  @Test
  void aPeerThatStopsInTheMiddleOfAFrameIsDropped() throws Exception {
    peer.getOutputStream().write(Arrays.copyOf(write(remote.address(), 8), 9));

    assertThat(end().message()).contains("has not answered for 2000 ms");
  }

  @Test
  void aCloseBetweenTwoMessagesIsOrderly() throws Exception {
    peer.getOutputStream().write(write(remote.address(), 8));
    peer.close();

    assertThat(end().cause()).isEqualTo(Disconnect.Cause.PEER_CLOSED);
  }

  @Test
  void aSendWithInvalidateEndsTheKeyAndIsReported() throws Exception {
    Transfer receive = server.receive(region);
    ByteBuffer send = ByteBuffer.allocate(24).putChar((char) 18).putChar((char) 0x4144);
    peer.getOutputStream().write(send.putInt((int) remote.key()).putInt(0).putInt(1).array());

    assertThat(receive.await(WAIT)).isZero();
    assertThat(receive.invalidatedKey()).hasValue(remote.key());
    peer.getOutputStream().write(write(remote.address(), 8));
    assertThat(terminateCode()).isEqualTo("1100");
    assertThat(region.remote().key()).isNotEqualTo(remote.key());
  }
}
