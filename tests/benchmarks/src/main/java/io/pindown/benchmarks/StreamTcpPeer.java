package io.pindown.benchmarks;

import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.messaging.RdmaChannels;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;

/**
 * One blocking program on either a channel of {@link RdmaChannels} or a socket's. A request says
 * how many bytes it wants, and those come 64 KiB at a time.
 */
@SuppressWarnings("NullAway.Init")
final class StreamTcpPeer extends TcpPeer {
  private final ByteBuffer buffer = ByteBuffer.allocateDirect(64 << 10);
  private ByteChannel channel;

  @Override
  void open() throws IOException {
    channel = Boolean.getBoolean("socket") ? socket() : rdma();
  }

  private ByteChannel rdma() throws IOException {
    Domain domain = Pindown.load().open("fabric:tcp").newDomain();
    if (!isServer) {
      return RdmaChannels.connect(domain, address, TIMEOUT);
    }
    try (var listener = RdmaChannels.listen(domain, address)) {
      System.out.println(listener.address().getPort());
      return listener.accept(TIMEOUT);
    }
  }

  @Override
  void serve() throws IOException {
    while (true) {
      read(MESSAGE);
      for (int left = buffer.getInt(0); left > 0; ) {
        left -= channel.write(buffer.clear().limit(Math.min(left, buffer.capacity())));
      }
    }
  }

  @Override
  void reads(int count, int length, int inFlight) throws IOException {
    channel.write(buffer.clear().putInt(0, count * length).limit(MESSAGE));
    read(count * length);
  }

  @Override
  void roundTrips(int count) throws IOException {
    for (int i = 0; i < count; i++) {
      reads(1, MESSAGE, 1);
    }
  }

  private void read(int length) throws IOException {
    for (int left = length; left > 0; left -= buffer.position()) {
      buffer.clear().limit(Math.min(left, buffer.capacity()));
      Bench.require(channel.read(buffer) >= 0, "its peer");
    }
  }
}
