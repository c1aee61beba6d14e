package io.pindown.ffi.internal.socket;

import io.pindown.ConnectOptions;
import io.pindown.ListenOptions;
import io.pindown.spi.connect.Connector;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.Outgoing;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * Listens and dials for a handshake on a socket. The functions do not wait.
 *
 * @param server makes the server's side
 * @param client makes the client's side, which sends the given greeting
 */
public record SocketConnector(
    Function<HandshakeSocket, Incoming> server,
    BiFunction<HandshakeSocket, byte[], Outgoing> client)
    implements Connector {
  @Override
  public DriverListener listen(InetSocketAddress address, ListenOptions options)
      throws IOException {
    SocketListener port = new SocketListener(address, options);
    return new DriverListener() {
      @Override
      public InetSocketAddress address() {
        return port.address();
      }

      @Override
      public Incoming next() throws IOException {
        return server.apply(port.accept());
      }

      @Override
      public void close() {
        port.close();
      }
    };
  }

  @Override
  public Outgoing dial(InetSocketAddress listener, ConnectOptions options) throws IOException {
    return client.apply(HandshakeSocket.to(listener, options), options.greeting());
  }
}
