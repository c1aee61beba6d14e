package io.pindown.ffi.internal.socket;

import static io.pindown.ffi.internal.socket.ByteStream.closeQuietly;

import io.pindown.ListenOptions;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.Incoming;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.Channel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A listener on a TCP port. */
public final class SocketListener implements DriverListener {
  private static final int BACKLOG = 4096;

  private final ServerSocketChannel server;
  private final InetSocketAddress address;
  private final ListenOptions options;
  private final Function<HandshakeSocket, SocketHandshake> protocol;

  /** A descriptor to give up when the process has no other, so that a client can be told so. */
  private final AtomicReference<@Nullable Channel> spare = new AtomicReference<>();

  private CountDownLatch lastStarted = new CountDownLatch(0);

  SocketListener(
      InetSocketAddress address,
      ListenOptions options,
      Function<HandshakeSocket, SocketHandshake> protocol)
      throws IOException {
    this.options = options;
    this.protocol = protocol;
    server =
        isOnlyIpv4(address.getAddress())
            ? ServerSocketChannel.open(StandardProtocolFamily.INET)
            : ServerSocketChannel.open();
    try {
      server.bind(address, BACKLOG);
      this.address = new InetSocketAddress(address.getAddress(), server.socket().getLocalPort());
      spare.set(SocketChannel.open());
    } catch (Throwable e) {
      close();
      throw e;
    }
  }

  /**
   * Returns whether the address means IPv4 alone, as {@code 0.0.0.0} does. The wildcard of {@code
   * new InetSocketAddress(port)} means both families. It equals that address, but is one object.
   */
  @SuppressWarnings("ReferenceEquality")
  public static boolean isOnlyIpv4(InetAddress address) {
    return address instanceof Inet4Address && address != new InetSocketAddress(0).getAddress();
  }

  @Override
  public InetSocketAddress address() {
    return address;
  }

  @Override
  public Incoming next() throws IOException {
    if (options.tls().isPresent()) {
      TlsStream.awaitTurn(lastStarted);
    }
    SocketChannel channel;
    try {
      channel = server.accept();
    } catch (IOException _) {
      closeQuietly(spare.getAndSet(null));
      channel = server.accept();
    }
    try {
      HandshakeSocket socket = new HandshakeSocket(channel, options, restoreSpare());
      lastStarted = socket.started;
      return protocol.apply(socket);
    } catch (Throwable e) {
      closeQuietly(channel);
      throw e;
    }
  }

  /** Returns why there is no spare descriptor, or null if there is one. */
  private @Nullable String restoreSpare() {
    try {
      if (spare.get() == null) {
        spare.set(SocketChannel.open());
      }
      if (!server.isOpen()) {
        close();
      }
      return null;
    } catch (IOException e) {
      return "the server has no file descriptor to spare (%s). Raise its ulimit -n"
          .formatted(e.getMessage());
    }
  }

  @Override
  public void close() {
    closeQuietly(server);
    closeQuietly(spare.getAndSet(null));
  }
}
