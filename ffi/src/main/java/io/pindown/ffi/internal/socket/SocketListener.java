package io.pindown.ffi.internal.socket;

import io.pindown.ListenOptions;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.Channel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A listener on a TCP port. */
public final class SocketListener implements AutoCloseable {
  private static final int BACKLOG = 4096;

  private final ServerSocketChannel server;
  private final InetSocketAddress address;
  private final ListenOptions options;

  /** A descriptor to give up when the process has no other, so that a client can be told so. */
  private final AtomicReference<@Nullable Channel> spare = new AtomicReference<>();

  /** Binds the address. Of the options, it uses TLS. */
  public SocketListener(InetSocketAddress address, ListenOptions options) throws IOException {
    this.options = options;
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

  /** Returns the address, with the port that was chosen. */
  public InetSocketAddress address() {
    return address;
  }

  /** Waits for the next client. */
  public HandshakeSocket accept() throws IOException {
    SocketChannel channel;
    try {
      channel = server.accept();
    } catch (IOException _) {
      closeQuietly(spare.getAndSet(null));
      channel = server.accept();
    }
    try {
      return new TcpHandshakeSocket(channel, options, restoreSpare());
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

  private static void closeQuietly(@Nullable Channel channel) {
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException _) {
      // The descriptor is released all the same.
    }
  }
}
