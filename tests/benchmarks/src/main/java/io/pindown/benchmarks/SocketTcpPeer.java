package io.pindown.benchmarks;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;

/**
 * The limit for {@link FabricSuite}: the same bytes through a bare socket that is polled in a loop,
 * with no frames, keys or completions. A request says how many bytes of which block it wants.
 */
final class SocketTcpPeer implements TcpPeer {
  private final SocketChannel socket;
  private final ByteBuffer blocks = ByteBuffer.allocateDirect(IN_FLIGHT * BLOCK);
  private final ByteBuffer request = ByteBuffer.allocateDirect(MESSAGE);

  private SocketTcpPeer(SocketChannel socket) throws IOException {
    this.socket = socket;
    socket.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
  }

  public static void main(String[] arguments) throws Exception {
    int port = arguments.length == 0 ? 0 : Integer.parseInt(arguments[0]);
    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    if (port != 0) {
      new SocketTcpPeer(SocketChannel.open(address)).obey();
      return;
    }
    try (ServerSocketChannel listener = ServerSocketChannel.open().bind(address)) {
      System.out.println(listener.socket().getLocalPort());
      new SocketTcpPeer(listener.accept()).serve();
    }
  }

  private void serve() throws IOException {
    while (blocks.hasRemaining()) {
      blocks.put((byte) 1);
    }
    TcpPeer.pinThread(0);
    while (fill(request.clear())) {
      drain(block(request.getInt(0), request.getInt(Integer.BYTES)));
    }
  }

  @Override
  public void reads(int count, int length, int inFlight) throws IOException {
    for (int posted = 0, done = 0; done < count; done++) {
      for (; posted < count && posted - done < inFlight; posted++) {
        drain(request.clear().putInt(0, posted % inFlight).putInt(Integer.BYTES, length));
      }
      if (!fill(block(done % inFlight, length))) {
        throw new EOFException();
      }
    }
    if (blocks.clear().get(length - 1) != 1) {
      throw new IllegalStateException("The server's bytes did not arrive.");
    }
  }

  @Override
  public void roundTrips(int count) throws IOException {
    reads(count, MESSAGE, 1);
  }

  private ByteBuffer block(int index, int length) {
    return blocks.limit(index * BLOCK + length).position(index * BLOCK);
  }

  private boolean fill(ByteBuffer buffer) throws IOException {
    while (buffer.hasRemaining() && socket.read(buffer) >= 0) {}
    return !buffer.hasRemaining();
  }

  private void drain(ByteBuffer buffer) throws IOException {
    while (buffer.hasRemaining()) {
      socket.write(buffer);
    }
  }
}
