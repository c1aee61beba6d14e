package io.pindown.core.internal.connect;

import io.pindown.EndpointAddress;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.Promise;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.ffi.internal.socket.SocketConnector;
import io.pindown.spi.connect.Connector;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.Outgoing;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The handshake for a driver that has none: the two sides exchange endpoint addresses over TCP.
 *
 * <pre>
 * client                          server
 * HELLO: address, greeting   -&gt;   asks its admission, and connects its end
 * connects its end           &lt;-   WELCOME: address, greeting
 * probes; READY              -&gt;   probes
 * connect returns            &lt;-   READY; the application gets the connection
 * </pre>
 *
 * <p>Either side may answer REFUSED instead. The server has the last word, so a {@code connect}
 * never succeeds after the server has given up. The socket then becomes a {@link ControlSocket}.
 */
abstract class SocketHandshake implements AutoCloseable {
  /** Our device. */
  record Local(String name, Set<Promise> lacks) {}

  final HandshakeSocket socket;

  private final Local device;
  private String peersDevice = "";
  private @Nullable EndpointAddress peersAddress;

  private SocketHandshake(Local device, HandshakeSocket socket) {
    this.device = device;
    this.socket = socket;
  }

  static Connector connector(Local device) {
    return new SocketConnector(
        socket -> new Server(device, socket),
        (socket, greeting) -> new Client(device, socket, greeting));
  }

  private static final class Client extends SocketHandshake implements Outgoing {
    private final byte[] greeting;

    Client(Local device, HandshakeSocket socket, byte[] greeting) {
      super(device, socket);
      this.greeting = greeting;
    }

    @Override
    public Peer connect(LocalEnd end, long deadline) throws IOException {
      socket.start(deadline);
      socket.write(introduction(Frame.HELLO, end, greeting));
      Peer server = readIntroduction(Frame.WELCOME, deadline);
      try {
        connectToPeer(end);
        end.probe(deadline);
      } catch (RefusalException e) {
        // A server that has given up has closed its end, and its reason is the better one.
        if (socket.hasInput()) {
          var _ = expect(Frame.READY, deadline);
        }
        reject(Handshakes.describe(e));
        throw e;
      }
      socket.write(Frame.encode(Frame.READY));
      var _ = expect(Frame.READY, deadline);
      return server;
    }
  }

  private static final class Server extends SocketHandshake implements Incoming {
    Server(Local device, HandshakeSocket socket) {
      super(device, socket);
    }

    @Override
    public void giveWayIf(BooleanSupplier placeIsWanted) {
      socket.giveWayIf(placeIsWanted);
    }

    @Override
    public Peer awaitRequest(long deadline) throws IOException {
      socket.start(deadline);
      return readIntroduction(Frame.HELLO, deadline);
    }

    @Override
    public void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException {
      byte[] welcome = introduction(Frame.WELCOME, end, greeting);
      connectToPeer(end);
      socket.write(welcome);
      var _ = expect(Frame.READY, deadline);
      end.probe(deadline);
      socket.write(Frame.encode(Frame.READY));
    }
  }

  final byte[] introduction(int type, LocalEnd end, byte[] greeting) throws IOException {
    InetAddress reached = socket.localAddress().getAddress();
    AtomicReference<byte[]> address = new AtomicReference<>();
    end.prepare(connection -> address.set(connection.address(reached).toBytes()));
    return Frame.encode(
        type, Frame.text(device.name()), Objects.requireNonNull(address.get()), greeting);
  }

  final Peer readIntroduction(int type, long deadline) throws IOException {
    Frame frame = expect(type, deadline);
    peersDevice = frame.nextText();
    try {
      peersAddress = EndpointAddress.fromBytes(frame.nextField());
    } catch (PindownException e) {
      throw new RefusalException(Handshakes.describe(e));
    }
    byte[] greeting = frame.nextField();
    if (greeting.length > Peer.MAX_GREETING) {
      throw new RefusalException(
          "a greeting has at most %d bytes, and this has %d"
              .formatted(Peer.MAX_GREETING, greeting.length));
    }
    return socket.peer(greeting, device.lacks());
  }

  /** The driver tells whether the peer's device is of a kind that ours can reach. */
  final void connectToPeer(LocalEnd end) throws RefusalException {
    try {
      end.connect(connection -> connection.connect(Objects.requireNonNull(peersAddress)));
    } catch (PindownException e) {
      throw new RefusalException(
          "device %s cannot connect to device %s. %s"
              .formatted(device.name(), peersDevice, e.getMessage()));
    }
  }

  final Frame expect(int type, long deadline) throws IOException {
    Frame frame = Frame.read(length -> socket.read(length, deadline));
    if (frame.type == Frame.REFUSED) {
      throw RefusalException.byPeer(frame.nextField());
    }
    if (frame.type != type) {
      throw new RefusalException(
          "the handshake expected a message of type %d and got type %d"
              .formatted(type, frame.type));
    }
    return frame;
  }

  /** Tells the peer why it is turned away. */
  public final void reject(String why) {
    socket.refuse(Frame.encode(Frame.REFUSED, Frame.text(why)));
  }

  @Override
  public final void close() {
    socket.close();
  }
}
