package io.pindown.driver.tcp.internal.setup;

import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.Outgoing;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Set;

/** Plain MPA, for peers that are not Pindown. The greetings are the private data. */
final class StandardHandshake {
  private static final Set<Promise> LACKS =
      EnumSet.complementOf(
          EnumSet.of(
              Promise.EXACT_GREETING, Promise.CLOSE_STOPS_READS, Promise.SEND_WITH_INVALIDATE));
  private static final int MAX_GREETING = StartupFrame.MAX_PRIVATE_DATA - ReadDepths.BYTES;

  /** Soft-iWARP and several adapters take no more. */
  private static final int MAX_READS = 128;

  private StandardHandshake() {}

  private static byte[] fitting(byte[] greeting) {
    if (greeting.length > MAX_GREETING) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "A greeting has at most %d bytes with Handshake.RDMA_CM on fabric:tcp, and this has %d."
              .formatted(MAX_GREETING, greeting.length));
    }
    return greeting;
  }

  /** Asks for revision 2 and peer-to-peer mode, which some adapters demand, and takes less. */
  static final class Client extends MpaHandshake implements Outgoing {
    private final byte[] greeting;

    Client(HandshakeSocket socket, Terms terms, byte[] greeting) {
      super(socket, terms);
      this.greeting = greeting;
    }

    @Override
    public Peer connect(LocalEnd end, long deadline) throws IOException {
      int reads = Math.min(terms.maxReads(), MAX_READS);
      byte[] privateData =
          new ReadDepths(reads, reads, true, true, false).before(fitting(greeting));
      socket.start(deadline);
      StartupFrame reply = request(StartupFrame.ENHANCED, 2, privateData, deadline);
      ReadDepths depths = ReadDepths.read(reply);
      if (depths.peerToPeer() && !depths.readyByWrite()) {
        throw new RefusalException(
            "the server wants another sign that we are ready than an empty write");
      }
      if (depths.peerToPeer()) {
        socket.write(SetupWrite.encode(0, new byte[0], crc));
      }
      Peer server = socket.peer(reply.rest(), LACKS);
      int allowed = depths.readsAllowed(reads);
      handOver(end, new MpaStream(socket.finish(), crc, false, terms.maxReads(), allowed, false));
      return server;
    }
  }

  /** Answers in the revision and mode of the request. */
  static final class Server extends MpaHandshake implements Incoming {
    private ReadDepths depths = ReadDepths.ABSENT;
    private boolean enhanced;

    Server(HandshakeSocket socket, Terms terms) {
      super(socket, terms);
    }

    @Override
    public Peer awaitRequest(long deadline) throws IOException {
      StartupFrame request = readRequest(deadline);
      if (Extensions.areIn(request)) {
        throw new RefusalException(Extensions.OTHER_HANDSHAKE);
      }
      enhanced = request.isEnhanced();
      depths = ReadDepths.read(request);
      return socket.peer(request.rest(), LACKS);
    }

    @Override
    public void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException {
      int reads = terms.maxReads();
      if (enhanced) {
        reply(StartupFrame.ENHANCED, depths.answer(reads).before(fitting(greeting)));
      } else {
        reply(0, fitting(greeting));
      }
      handOver(
          end, new MpaStream(socket.finish(), crc, false, reads, depths.readsAllowed(reads), true));
    }
  }
}
