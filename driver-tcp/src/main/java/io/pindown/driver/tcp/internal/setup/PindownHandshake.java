package io.pindown.driver.tcp.internal.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Peer;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.Outgoing;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.util.Arrays;
import java.util.Set;

/**
 * The default handshake. Private data is too short for its greetings, so they follow as {@link
 * SetupWrite}s.
 *
 * <pre>
 * client                          server
 * MPA request: extensions    -&gt;
 *                            &lt;-   MPA reply: extensions
 * GREETING                   -&gt;   asks its admission
 *                            &lt;-   GREETING
 * READY                      -&gt;
 * connect returns            &lt;-   READY; the application gets the connection
 * </pre>
 *
 * <p>The server may answer REFUSED instead. It has the last word, so a {@code connect} never
 * succeeds after the server has given up.
 */
abstract class PindownHandshake extends MpaHandshake {
  static final long GREETING = 1;
  static final long READY = 2;
  static final long REFUSED = 3;

  int outboundReads;

  private PindownHandshake(HandshakeSocket socket, Terms terms) {
    super(socket, terms);
  }

  static final class Client extends PindownHandshake implements Outgoing {
    private final byte[] greeting;

    Client(HandshakeSocket socket, Terms terms, byte[] greeting) {
      super(socket, terms);
      this.greeting = greeting;
    }

    @Override
    public Peer connect(LocalEnd end, long deadline) throws IOException {
      socket.start(deadline);
      outboundReads = Extensions.read(request(0, 1, Extensions.encode(terms), deadline), terms);
      send(GREETING, greeting);
      Peer server = socket.peer(expect(GREETING, deadline), Set.of());
      send(READY);
      var _ = expect(READY, deadline);
      finish(end);
      return server;
    }
  }

  static final class Server extends PindownHandshake implements Incoming {
    private boolean ready;

    Server(HandshakeSocket socket, Terms terms) {
      super(socket, terms);
    }

    @Override
    public Peer awaitRequest(long deadline) throws IOException {
      StartupFrame request = readRequest(deadline);
      outboundReads = Extensions.read(request, terms);
      if (request.privateData().hasRemaining()) {
        throw new RefusalException("this port is a listener's, and not an endpoint's");
      }
      reply(0, Extensions.encode(terms));
      return socket.peer(expect(GREETING, deadline), Set.of());
    }

    @Override
    public void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException {
      send(GREETING, greeting);
      var _ = expect(READY, deadline);
      ready = true;
      send(READY);
      finish(end);
    }

    @Override
    public void reject(String why) {
      if (started && !ready) {
        byte[] text = why.getBytes(UTF_8);
        int length = Math.min(text.length, Peer.MAX_GREETING);
        socket.refuse(SetupWrite.encode(REFUSED, Arrays.copyOf(text, length), crc));
      } else {
        super.reject(why);
      }
    }
  }

  final void send(long type, byte... payload) throws IOException {
    socket.write(SetupWrite.encode(type, payload, crc));
  }

  final byte[] expect(long type, long deadline) throws IOException {
    SetupWrite message = SetupWrite.read(socket, crc, deadline);
    if (message.type() == REFUSED) {
      throw RefusalException.byPeer(message.bytes());
    }
    if (message.type() != type) {
      throw new RefusalException(
          "the handshake expected a message of type %d and got type %d"
              .formatted(type, message.type()));
    }
    return message.bytes();
  }

  final void finish(LocalEnd end) throws IOException {
    handOver(
        end, new MpaStream(socket.finish(), crc, true, terms.maxReads(), outboundReads, false));
  }
}
