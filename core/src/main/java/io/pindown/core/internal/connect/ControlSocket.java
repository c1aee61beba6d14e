package io.pindown.core.internal.connect;

import io.pindown.core.internal.queue.ManagedConnection;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The TCP socket beside a connection. It carries the handshake, and later the news of either side's
 * end.
 */
public final class ControlSocket implements AutoCloseable {
  /**
   * What hears of the peer's end. Exactly one method is called, on the socket's own thread, and it
   * may block.
   */
  public interface Connection {
    /** The peer closed in good order, after this many messages to us had succeeded. */
    void peerClosed(long messages);

    /** The peer's end broke, for the reason that it gives. */
    void peerBroke(String report);

    /** The socket ended with no word, or was closed on our side. */
    void peerVanished();
  }

  /** How long the socket stays open for the peer's word after the device has lost the peer. */
  private static final long LAST_WORD_MILLIS = 750;

  /** How long a refused peer has to read why. */
  private static final long LINGER_NANOS = 200_000_000;

  private static final long RETRY_NANOS = 20_000_000;

  private final Socket socket;

  ControlSocket(SocketChannel channel) {
    socket = channel.socket();
  }

  void connect(InetSocketAddress address, long deadline) throws IOException {
    socket.connect(address, millisUntil(deadline));
  }

  InetSocketAddress remoteAddress() {
    return (InetSocketAddress) socket.getRemoteSocketAddress();
  }

  /** Never blocks: each side sends less in all than a socket's buffer holds. */
  void write(byte[] frame) throws IOException {
    // An interrupted thread would close the channel and write nothing, which the peer takes for a
    // crash.
    boolean interrupted = Thread.interrupted();
    try {
      socket.setTcpNoDelay(true);
      socket.getOutputStream().write(frame);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Reads a frame of this type before the deadline, or throws the peer's refusal. */
  Frame expect(int type, long deadline) throws IOException, Refusal {
    Frame frame = read(deadline);
    if (frame.type == Frame.REFUSED) {
      throw new Refusal("the peer refused: " + frame.nextText());
    }
    if (frame.type != type) {
      throw new Refusal(
          "the handshake expected a message of type %d and got type %d"
              .formatted(type, frame.type));
    }
    return frame;
  }

  private Frame read(long deadline) throws IOException, Refusal {
    // A byte at a time, so that a stranger is known by its first byte.
    for (byte expected : Frame.MAGIC) {
      if (readFully(1, deadline)[0] != expected) {
        throw new Refusal(
            "one side does not speak Pindown's protocol. Check the host and the port");
      }
    }
    ByteBuffer header = ByteBuffer.wrap(readFully(2 + Short.BYTES, deadline));
    int version = Byte.toUnsignedInt(header.get());
    int type = Byte.toUnsignedInt(header.get());
    int length = Short.toUnsignedInt(header.getShort());
    if (version != Frame.VERSION && type != Frame.REFUSED) {
      throw new Refusal(
          "one side speaks version %d of Pindown's protocol and the other version %d. Upgrade the older"
              .formatted(Frame.VERSION, version));
    }
    if (length > Frame.MAX_BODY) {
      throw new Refusal(
          "a message of the handshake has at most %d bytes, and this has %d"
              .formatted(Frame.MAX_BODY, length));
    }
    return new Frame(type, readFully(length, deadline));
  }

  private byte[] readFully(int length, long deadline) throws IOException {
    byte[] bytes = new byte[length];
    for (int done = 0; done < length; ) {
      socket.setSoTimeout(millisUntil(deadline));
      int count = socket.getInputStream().read(bytes, done, length - done);
      if (count < 0) {
        throw new EOFException("the other side closed the socket");
      }
      done += count;
    }
    return bytes;
  }

  /** Returns a socket timeout. Beyond what an int holds, about 24 days, there is none. */
  private static int millisUntil(long deadline) throws SocketTimeoutException {
    long millis = Math.ceilDiv(deadline - System.nanoTime(), 1_000_000);
    if (millis <= 0) {
      throw new SocketTimeoutException();
    }
    return millis > Integer.MAX_VALUE ? 0 : (int) millis;
  }

  /** Tells the peer why it is turned away, and closes the socket. It takes a moment at most. */
  void refuse(String why) {
    try (this) {
      write(Frame.encode(Frame.REFUSED, Frame.text(why)));
      // Closing with bytes unread would reset the connection, and the peer could lose the reason.
      socket.shutdownOutput();
      var _ = readFully(2 * Frame.MAX_BODY, System.nanoTime() + LINGER_NANOS);
    } catch (IOException _) {
      // The peer has gone or has nothing more to say.
    }
  }

  /** Refuses without waiting, for the thread that accepts. */
  void refuseAtOnce(String why) {
    try (this) {
      write(Frame.encode(Frame.REFUSED, Frame.text(why)));
      socket.shutdownOutput();
    } catch (IOException _) {
      // The peer has gone.
    }
  }

  /** Starts the thread that waits for the peer's end. */
  public void startReading(Connection connection) {
    Thread.ofVirtual()
        .name("pindown-control")
        .inheritInheritableThreadLocals(false)
        .start(() -> watch(connection));
  }

  private void watch(Connection connection) {
    try (this) {
      Frame frame = read(System.nanoTime() + Waits.nanos(Duration.ofDays(Integer.MAX_VALUE)));
      if (frame.type == Frame.GOODBYE) {
        connection.peerClosed(
            ByteBuffer.wrap(Arrays.copyOf(frame.nextField(), Long.BYTES)).getLong());
      } else {
        connection.peerBroke(frame.nextText());
      }
    } catch (IOException | Refusal | OutOfMemoryError _) {
      reportVanished(connection);
    }
  }

  private static void reportVanished(Connection connection) {
    while (true) {
      try {
        connection.peerVanished();
        return;
      } catch (OutOfMemoryError _) {
        LockSupport.parkNanos(RETRY_NANOS);
      }
    }
  }

  /**
   * Tells the peer that we close in good order, and closes the socket. It never blocks or throws.
   */
  public void sayGoodbye(long messages) {
    try (this) {
      write(Frame.encode(Frame.GOODBYE, ByteBuffer.allocate(Long.BYTES).putLong(messages).array()));
    } catch (IOException | OutOfMemoryError _) {
      // The peer has gone, or will take the silence for a crash.
    }
  }

  /**
   * Tells the peer why our end broke, and closes the socket. It never blocks or throws.
   *
   * @param awaitLastWord whether to go on reading for a moment first
   */
  public void reportBreak(ManagedConnection broken, boolean awaitLastWord) {
    try {
      if (awaitLastWord) {
        CompletableFuture.delayedExecutor(
                LAST_WORD_MILLIS, TimeUnit.MILLISECONDS, Thread::startVirtualThread)
            .execute(this::close);
      }
      write(Frame.encode(Frame.BROKEN, Frame.text(broken.explanation())));
    } catch (IOException _) {
      // The peer has gone. Its goodbye may still be waiting to be read.
    } catch (OutOfMemoryError _) {
      close();
    }
    if (!awaitLastWord) {
      close();
    }
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException _) {
      // The descriptor is released all the same.
    }
  }
}
