package io.pindown.ffi.internal.socket;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;
import java.nio.channels.SocketChannel;

/**
 * The socket of a finished handshake, plain or with TLS. It never blocks: reads and writes mean
 * what they do on a non-blocking {@link SocketChannel}. One thread at a time uses it, and any
 * thread may close it.
 */
public interface ByteStream extends ScatteringByteChannel, GatheringByteChannel {
  /** Returns the socket, to register with a selector. */
  SocketChannel channel();

  /** Returns whether it has TLS, so that Java code reads and writes the buffers. */
  boolean isEncrypted();

  /**
   * Sends what TLS still holds of earlier writes. Call it after writing.
   *
   * @return false if some is left: call again when the socket is writable
   */
  boolean flush() throws IOException;

  /** Returns whether TLS holds bytes for {@code read}, of which a selector will not tell. */
  boolean hasBufferedInput();

  @Override
  default int read(ByteBuffer target) throws IOException {
    return (int) read(new ByteBuffer[] {target}, 0, 1);
  }

  @Override
  default long read(ByteBuffer[] targets) throws IOException {
    return read(targets, 0, targets.length);
  }

  @Override
  default int write(ByteBuffer source) throws IOException {
    return (int) write(new ByteBuffer[] {source}, 0, 1);
  }

  @Override
  default long write(ByteBuffer[] sources) throws IOException {
    return write(sources, 0, sources.length);
  }

  /** Ends our direction of the stream, after {@link #flush} has returned true. */
  default void shutdownOutput() throws IOException {
    channel().shutdownOutput();
  }

  @Override
  default boolean isOpen() {
    return channel().isOpen();
  }

  @Override
  default void close() {
    try {
      channel().close();
    } catch (IOException _) {
      // The descriptor is released all the same.
    }
  }
}
