package io.pindown.core.internal.connect;

import io.pindown.EndpointAddress;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.Promise;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.ffi.internal.socket.SocketHandshake;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Objects;
import java.util.Set;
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
final class AddressHandshake extends SocketHandshake {
  private final String device;
  private final Set<Promise> lacks;
  private byte[] ownAddress = {};
  private String peersDevice = "";
  private @Nullable EndpointAddress peersAddress;

  AddressHandshake(HandshakeSocket socket, String device, Set<Promise> lacks) {
    super(socket);
    this.device = device;
    this.lacks = lacks;
  }

  @Override
  public Peer connect(LocalEnd end, long deadline) throws IOException {
    socket.start(deadline);
    socket.write(introduction(Frame.HELLO, end, clientGreeting));
    Peer server = meet(expect(Frame.WELCOME));
    try {
      connectToPeer(end);
      end.probe(deadline);
    } catch (RefusalException e) {
      // A server that has given up has closed its end, and its reason is the better one.
      if (socket.hasInput()) {
        var _ = expect(Frame.READY);
      }
      reject(Handshakes.describe(e));
      throw e;
    }
    socket.write(Frame.encode(Frame.READY));
    var _ = expect(Frame.READY);
    return server;
  }

  @Override
  public Peer awaitRequest(long deadline) throws IOException {
    socket.start(deadline);
    return meet(expect(Frame.HELLO));
  }

  @Override
  public void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException {
    byte[] welcome = introduction(Frame.WELCOME, end, greeting);
    connectToPeer(end);
    socket.write(welcome);
    var _ = expect(Frame.READY);
    end.probe(deadline);
    socket.write(Frame.encode(Frame.READY));
  }

  @Override
  public void reject(String why) {
    socket.refuse(Frame.encode(Frame.REFUSED, Frame.text(why)));
  }

  private byte[] introduction(int type, LocalEnd end, byte[] greeting) throws IOException {
    InetAddress reached = socket.localAddress().getAddress();
    end.prepare(connection -> ownAddress = connection.address(reached).toBytes());
    return Frame.encode(type, Frame.text(device), ownAddress, greeting);
  }

  private Peer meet(Frame introduction) throws IOException {
    peersDevice = introduction.nextText();
    try {
      peersAddress = EndpointAddress.fromBytes(introduction.nextField());
    } catch (PindownException e) {
      throw new RefusalException(Handshakes.describe(e));
    }
    byte[] greeting = introduction.nextField();
    if (greeting.length > Peer.MAX_GREETING) {
      throw new RefusalException(
          "a greeting has at most %d bytes, and this has %d"
              .formatted(Peer.MAX_GREETING, greeting.length));
    }
    return socket.peer(greeting, lacks);
  }

  /** The driver tells whether the peer's device is of a kind that ours can reach. */
  private void connectToPeer(LocalEnd end) throws RefusalException {
    try {
      end.connect(connection -> connection.connect(Objects.requireNonNull(peersAddress)));
    } catch (PindownException e) {
      throw new RefusalException(
          "device %s cannot connect to device %s. %s"
              .formatted(device, peersDevice, e.getMessage()));
    }
  }

  private Frame expect(int type) throws IOException {
    Frame frame = Frame.read(socket::read);
    if (frame.type() == Frame.REFUSED) {
      throw RefusalException.byPeer(frame.nextField());
    }
    requireType(type, frame.type());
    return frame;
  }
}
