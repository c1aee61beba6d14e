package io.pindown.driver.tcp.internal.setup;

import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.driver.tcp.internal.mpa.Frames;
import io.pindown.driver.tcp.internal.rdmap.Terms;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.NetworkInterface;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Set;

/** Plain MPA, for peers that are not Pindown. The greetings are the private data. */
public final class StandardHandshake extends MpaHandshake {
  private static final Set<Promise> LACKS =
      EnumSet.complementOf(
          EnumSet.of(
              Promise.EXACT_GREETING, Promise.CLOSE_STOPS_READS, Promise.SEND_WITH_INVALIDATE));
  private static final int MAX_GREETING = MAX_PRIVATE_DATA - ReadDepths.BYTES;

  /** The most that IPv6, TCP and MPA put around a segment in one packet. */
  private static final int PACKET_OVERHEAD = 40 + 32 + 8;

  private static final int ETHERNET_MTU = 1500;

  public StandardHandshake(HandshakeSocket socket, boolean crc) {
    super(socket, crc);
  }

  @Override
  public Peer connect(LocalEnd end, long deadline) throws IOException {
    byte[] serverGreeting = rest(requestInEitherRevision(fitting(clientGreeting), deadline));
    if (depths.peerToPeer() && !depths.readyByWrite()) {
      throw new RefusalException(
          "the server wants another sign that we are ready than an empty write");
    }
    if (depths.peerToPeer()) {
      socket.write(SetupWrite.encode(0, new byte[0], crc));
    }
    Peer server = socket.peer(serverGreeting, LACKS);
    finish(end, false);
    return server;
  }

  /**
   * Asks for revision 2 and peer-to-peer mode, which some adapters demand. A server that has only
   * revision 1 either answers in that, or closes the socket and is then asked again.
   */
  private ByteBuffer requestInEitherRevision(byte[] greeting, long deadline) throws IOException {
    socket.start(deadline);
    revision = 2;
    try {
      return request(ReadDepths.OFFER, greeting);
    } catch (IOException e) {
      if (socket.firstByte() >= 0 || e instanceof InterruptedIOException) {
        throw e;
      }
      socket.reopen();
      socket.start(deadline);
      revision = 1;
      return request(ReadDepths.ABSENT, greeting);
    }
  }

  @Override
  public Peer awaitRequest(long deadline) throws IOException {
    ByteBuffer request = readRequest(deadline);
    if (PindownHandshake.isPindowns(request)) {
      throw new RefusalException(OTHER_HANDSHAKE);
    }
    return socket.peer(rest(request), LACKS);
  }

  /** Answers in the revision and mode of the request. */
  @Override
  public void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException {
    reply(depths.answer(), fitting(greeting));
    finish(end, true);
  }

  private static byte[] fitting(byte[] greeting) {
    if (greeting.length > MAX_GREETING) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "A greeting has at most %d bytes with Handshake.RDMA_CM on fabric:tcp, and this has %d."
              .formatted(MAX_GREETING, greeting.length));
    }
    return greeting;
  }

  private void finish(LocalEnd end, boolean peerSendsFirst) throws IOException {
    // An adapter may expect a frame to fit in one packet.
    var device = NetworkInterface.getByInetAddress(socket.localAddress().getAddress());
    int mtu = device == null || device.getMTU() < 0 ? ETHERNET_MTU : device.getMTU();
    int maxSegment = Math.clamp((mtu - PACKET_OVERHEAD) & -4, 128, Frames.MAX_SEGMENT);
    Terms terms = new Terms(false, maxSegment, MAX_READS, depths.readsAllowed(), peerSendsFirst);
    handOver(end, new MpaStream(socket.finish(), crc, terms));
  }
}
