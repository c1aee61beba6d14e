package io.pindown.benchmarks;

import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.messaging.RdmaChannels;
import io.pindown.messaging.StreamListener;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;

/**
 * One blocking program on either a channel of {@link RdmaChannels} or a socket's, for {@link
 * MessagingSuite}. A request says how many bytes it wants, and those come 64 KiB at a time.
 */
final class StreamTcpPeer implements TcpPeer {
  private static final Duration TIMEOUT = Duration.ofMinutes(1);

  private final ByteChannel channel;
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(64 << 10);

  private StreamTcpPeer(ByteChannel channel) {
    this.channel = channel;
  }

  public static void main(String[] arguments) throws Exception {
    int port = arguments.length == 0 ? 0 : Integer.parseInt(arguments[0]);
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    var peer = new StreamTcpPeer(Boolean.getBoolean("socket") ? socket(address) : rdma(address));
    if (port == 0) {
      peer.serve();
    } else {
      peer.obey();
    }
  }

  private static ByteChannel socket(InetSocketAddress address) throws IOException {
    if (address.getPort() != 0) {
      return SocketChannel.open(address).setOption(StandardSocketOptions.TCP_NODELAY, true);
    }
    try (ServerSocketChannel listener = ServerSocketChannel.open().bind(address)) {
      System.out.println(listener.socket().getLocalPort());
      return listener.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
    }
  }

  private static ByteChannel rdma(InetSocketAddress address) throws IOException {
    Domain domain = Pindown.load().open("fabric:tcp").newDomain();
    if (address.getPort() != 0) {
      return RdmaChannels.connect(domain, address, TIMEOUT);
    }
    try (StreamListener listener = RdmaChannels.listen(domain, address)) {
      System.out.println(listener.address().getPort());
      return listener.accept(TIMEOUT);
    }
  }

  /** Runs until the process is killed. */
  private void serve() throws IOException {
    TcpPeer.pinThread(0);
    while (true) {
      read(MESSAGE);
      for (int left = buffer.getInt(0); left > 0; ) {
        left -= channel.write(buffer.clear().limit(Math.min(left, buffer.capacity())));
      }
    }
  }

  @Override
  public void reads(int count, int length, int inFlight) throws IOException {
    channel.write(buffer.clear().putInt(0, count * length).limit(MESSAGE));
    read(count * length);
  }

  @Override
  public void roundTrips(int count) throws IOException {
    for (int i = 0; i < count; i++) {
      reads(1, MESSAGE, 1);
    }
  }

  private void read(int length) throws IOException {
    for (int left = length; left > 0; left -= buffer.position()) {
      if (channel.read(buffer.clear().limit(Math.min(left, buffer.capacity()))) < 0) {
        throw new EOFException();
      }
    }
  }
}
