package io.pindown.benchmarks;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/**
 * The limit: the same bytes through a bare socket that is polled in a loop, with no frames, keys or
 * completions. A request says how many bytes of which block it wants.
 */
@SuppressWarnings("NullAway.Init")
final class SocketTcpPeer extends TcpPeer {
  private final ByteBuffer blocks = ByteBuffer.allocateDirect(IN_FLIGHT * BLOCK);
  private final ByteBuffer request = ByteBuffer.allocateDirect(MESSAGE);
  private SocketChannel socket;

  @Override
  void open() throws IOException {
    socket = socket();
    socket.configureBlocking(false);
  }

  @Override
  void serve() throws IOException {
    MemorySegment.ofBuffer(blocks).fill((byte) 1);
    while (true) {
      fill(request.clear());
      drain(block(request.getInt(0), request.getInt(Integer.BYTES)));
    }
  }

  @Override
  void reads(int count, int length, int inFlight) throws IOException {
    for (int posted = 0, done = 0; done < count; done++) {
      for (; posted < count && posted - done < inFlight; posted++) {
        drain(request.clear().putInt(0, posted % inFlight).putInt(Integer.BYTES, length));
      }
      fill(block(done % inFlight, length));
    }
    Bench.require(blocks.clear().get(length - 1) == 1, "the bytes");
  }

  @Override
  void roundTrips(int count) throws IOException {
    reads(count, MESSAGE, 1);
  }

  private ByteBuffer block(int index, int length) {
    return blocks.limit(index * BLOCK + length).position(index * BLOCK);
  }

  private void fill(ByteBuffer buffer) throws IOException {
    while (buffer.hasRemaining()) {
      Bench.require(socket.read(buffer) >= 0, "its peer");
    }
  }

  private void drain(ByteBuffer buffer) throws IOException {
    while (buffer.hasRemaining()) {
      socket.write(buffer);
    }
  }
}
