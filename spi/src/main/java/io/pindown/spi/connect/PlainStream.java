package io.pindown.spi.connect;

import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** A socket without TLS. Until {@link #stopBlocking}, a read into one heap buffer waits. */
final class PlainStream implements ByteStream {
  static final int NONE = -1;

  /** When a read that waits gives up. */
  long deadline;

  private final SocketChannel channel;
  private boolean blocking = true;
  private int firstByte = NONE;
  private boolean firstByteUnread;

  PlainStream(SocketChannel channel) {
    this.channel = channel;
  }

  /** Returns a socket timeout. Beyond what an int holds, about 24 days, there is none. */
  static int millisUntil(long deadline) throws SocketTimeoutException {
    long millis = Math.ceilDiv(deadline - System.nanoTime(), 1_000_000);
    if (millis <= 0) {
      throw new SocketTimeoutException();
    }
    return millis > Integer.MAX_VALUE ? 0 : (int) millis;
  }

  /** Waits for the peer's first byte and leaves it to be read. It is {@link #NONE} at the end. */
  int awaitFirstByte() throws IOException {
    if (firstByte == NONE) {
      firstByte = timedSocket().getInputStream().read();
      firstByteUnread = firstByte != NONE;
    }
    return firstByte;
  }

  int firstByte() {
    return firstByte;
  }

  private Socket timedSocket() throws IOException {
    channel.socket().setSoTimeout(millisUntil(deadline));
    return channel.socket();
  }

  void stopBlocking() throws IOException {
    channel.configureBlocking(false);
    blocking = false;
  }

  @Override
  public int read(ByteBuffer target) throws IOException {
    if (!blocking) {
      return channel.read(target);
    }
    if (awaitFirstByte() == NONE) {
      return -1;
    }
    if (firstByteUnread) {
      firstByteUnread = false;
      target.put((byte) firstByte);
      return 1;
    }
    int count =
        timedSocket()
            .getInputStream()
            .read(target.array(), target.arrayOffset() + target.position(), target.remaining());
    target.position(target.position() + Math.max(count, 0));
    return count;
  }

  @Override
  public long read(ByteBuffer[] targets, int offset, int length) throws IOException {
    return channel.read(targets, offset, length);
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    return channel.write(source);
  }

  @Override
  public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
    return channel.write(sources, offset, length);
  }

  @Override
  public SocketChannel channel() {
    return channel;
  }

  @Override
  public boolean isEncrypted() {
    return false;
  }

  @Override
  public boolean flush() {
    return true;
  }

  @Override
  public boolean hasBufferedInput() {
    return false;
  }
}
