package io.pindown.ffi.internal.socket;

import io.pindown.ConnectOptions;
import io.pindown.ListenOptions;
import io.pindown.spi.connect.Connector;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.Outgoing;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** A protocol on a {@link HandshakeSocket}. One object runs one side of one handshake. */
public abstract class SocketHandshake implements Incoming, Outgoing {
  /** The socket. */
  public final HandshakeSocket socket;

  /** What we greet the server with, if we are the client. */
  protected byte[] clientGreeting = {};

  /** Takes over the socket, and does not wait. */
  protected SocketHandshake(HandshakeSocket socket) {
    this.socket = socket;
  }

  /** Returns the way to listen and dial with a protocol. */
  public static Connector connector(Function<HandshakeSocket, SocketHandshake> protocol) {
    return new Connector() {
      @Override
      public DriverListener listen(InetSocketAddress address, ListenOptions options)
          throws IOException {
        return new SocketListener(address, options, protocol);
      }

      @Override
      public Outgoing dial(InetSocketAddress listener, ConnectOptions options) throws IOException {
        SocketHandshake client = protocol.apply(new HandshakeSocket(listener, options));
        client.clientGreeting = options.greeting();
        return client;
      }
    };
  }

  /** Refuses a message of another type than the one that is due. */
  protected static void requireType(long expected, long type) throws RefusalException {
    if (type != expected) {
      throw new RefusalException(
          "the handshake expected a message of type %d and got type %d".formatted(expected, type));
    }
  }

  @Override
  public final void giveWayIf(BooleanSupplier placeIsWanted) {
    socket.giveWayIf(placeIsWanted);
  }

  @Override
  public final void close() {
    socket.close();
  }
}
