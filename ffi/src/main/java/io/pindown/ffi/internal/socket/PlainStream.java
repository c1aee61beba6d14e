package io.pindown.ffi.internal.socket;

import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A socket without TLS. Until {@link #stopBlocking}, a read into one heap buffer waits. */
final class PlainStream implements ByteStream {
  static final int NONE = -1;

  /** How long a client has for its first message while others wait for its place. */
  private static final long PATIENCE_NANOS = 1_000_000_000;

  /** When a read that waits gives up. */
  long deadline;

  private final SocketChannel channel;
  private boolean blocking = true;
  private int firstByte = NONE;
  private boolean firstByteUnread;

  /** Null once we have answered the client: its next message may take it long to compute. */
  private @Nullable BooleanSupplier placeIsWanted;

  private long endOfPatience;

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
      byte[] first = new byte[1];
      firstByte = receive(first, 0, 1) < 0 ? NONE : Byte.toUnsignedInt(first[0]);
      firstByteUnread = firstByte != NONE;
    }
    return firstByte;
  }

  int firstByte() {
    return firstByte;
  }

  void giveWayIf(BooleanSupplier placeIsWanted) {
    this.placeIsWanted = placeIsWanted;
    endOfPatience = System.nanoTime() + PATIENCE_NANOS;
  }

  private int receive(byte[] bytes, int offset, int length) throws IOException {
    Socket socket = channel.socket();
    while (true) {
      socket.setSoTimeout(millisUntil(deadline));
      if (placeIsWanted == null || deadline - endOfPatience <= 0) {
        return socket.getInputStream().read(bytes, offset, length);
      }
      // At least 1, so that bytes which came while this thread had no processor are still read.
      socket.setSoTimeout((int) Math.max(1, (endOfPatience - System.nanoTime()) / 1_000_000));
      try {
        return socket.getInputStream().read(bytes, offset, length);
      } catch (SocketTimeoutException _) {
        if (placeIsWanted.getAsBoolean()) {
          throw new RefusalException("the listener is full, and this client had sent no request");
        }
        endOfPatience = System.nanoTime() + PATIENCE_NANOS;
      }
    }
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
        receive(target.array(), target.arrayOffset() + target.position(), target.remaining());
    target.position(target.position() + Math.max(count, 0));
    return count;
  }

  @Override
  public long read(ByteBuffer[] targets, int offset, int length) throws IOException {
    return channel.read(targets, offset, length);
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    placeIsWanted = null;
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
