package io.pindown.core.internal.connect;

import io.pindown.ffi.internal.socket.ByteStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The TCP socket beside a connection, which stays silent after the handshake. The side that ends
 * first says GOODBYE or BROKEN, so a socket that closes without either means a crash. No method
 * waits or throws. The monitor guards the stream and the news.
 */
public final class ControlSocket implements AutoCloseable {
  /** How long the socket stays open for the peer's goodbye after the device has lost the peer. */
  private static final long LAST_WORD_MILLIS = 750;

  final ByteStream stream;
  private final Connectable connection;

  /** The bytes of the peer's one frame that have come so far. */
  private ByteBuffer received = ByteBuffer.allocate(0);

  private boolean told;
  private boolean peerBroke;
  private boolean written;

  /** What the connection is told. It is kept in case an Error cuts the telling short. */
  private @Nullable Consumer<Connectable> news;

  ControlSocket(ByteStream stream, Connectable connection) {
    this.stream = stream;
    this.connection = connection;
  }

  /** Reads what has come, and returns true once the connection has been told of the end. */
  boolean read() {
    Consumer<Connectable> known = news();
    if (known != null && !told) {
      known.accept(connection);
      told = true;
      if (!owesReport()) {
        stream.close();
      }
    }
    return told;
  }

  /** A peer that broke may be waiting to hear why, since the failure may have been ours. */
  private synchronized boolean owesReport() {
    return peerBroke && !written;
  }

  private synchronized @Nullable Consumer<Connectable> news() {
    if (news == null) {
      news = readNews();
    }
    return news;
  }

  private @Nullable Consumer<Connectable> readNews() {
    try {
      received.rewind();
      Frame frame = Frame.read(this::take);
      if (frame.type() == Frame.GOODBYE) {
        long messages = ByteBuffer.wrap(Arrays.copyOf(frame.nextField(), Long.BYTES)).getLong();
        boolean dropped = !Arrays.equals(frame.nextField(), new byte[] {0});
        return reader -> reader.peerClosed(messages, dropped);
      }
      String report = frame.nextText();
      peerBroke = true;
      return reader -> reader.peerBroke(report);
    } catch (BufferUnderflowException _) {
      return null;
    } catch (IOException _) {
      return Connectable::peerVanished;
    }
  }

  /** Returns the next bytes of the frame, which are kept for the next try if some are missing. */
  private ByteBuffer take(int length) throws IOException {
    if (received.remaining() < length) {
      int start = received.position();
      received = ByteBuffer.allocate(start + length).put(received.rewind());
      if (stream.read(received) < 0) {
        throw new EOFException();
      }
      received.flip().position(start);
    }
    byte[] bytes = new byte[length];
    received.get(bytes);
    return ByteBuffer.wrap(bytes);
  }

  /** Tells the peer that we close, as {@link Connectable#peerClosed} has it, and closes. */
  public void sayGoodbye(long messages, boolean dropped) {
    try (this) {
      byte[] count = ByteBuffer.allocate(Long.BYTES).putLong(messages).array();
      write(Frame.encode(Frame.GOODBYE, count, new byte[] {(byte) (dropped ? 1 : 0)}));
    } catch (OutOfMemoryError _) {
      // The peer takes the silence for a crash.
    }
  }

  /**
   * Tells the peer why our end broke, and closes the socket.
   *
   * @param awaitLastWord whether to go on reading for a moment first
   */
  public void reportBreak(String why, boolean awaitLastWord) {
    try {
      write(Frame.encode(Frame.BROKEN, Frame.text(why)));
      if (awaitLastWord) {
        CompletableFuture.delayedExecutor(LAST_WORD_MILLIS, TimeUnit.MILLISECONDS, Runnable::run)
            .execute(this::stopWaiting);
        return;
      }
    } catch (OutOfMemoryError _) {
      // The peer takes the silence for a crash.
    }
    close();
  }

  /** Reads once more, since a pause may have kept the control thread from a goodbye. */
  private void stopWaiting() {
    try (this) {
      var _ = news();
    }
  }

  /** Tells the connection of a goodbye that has come and is still unread, and closes. */
  public void readAndClose() {
    try (this) {
      var _ = read();
    }
  }

  private synchronized void write(byte[] frame) {
    written = true;
    try {
      var _ = stream.write(ByteBuffer.wrap(frame));
    } catch (IOException _) {
      // The peer has gone. Its goodbye may still be waiting to be read.
    }
  }

  @Override
  public void close() {
    stream.close();
    ControlThread.readSoon(this);
  }
}
