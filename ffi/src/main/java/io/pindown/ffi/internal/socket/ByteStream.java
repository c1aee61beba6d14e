package io.pindown.ffi.internal.socket;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * The socket of a finished handshake. It never blocks: reads and writes mean what they do on a
 * non-blocking {@link SocketChannel}. One thread at a time uses it, and any thread may close it.
 * This class is the plain form, and a subclass adds TLS.
 */
public class ByteStream implements AutoCloseable {
  /** The socket. Its own reads and writes are the stream's only if there is no TLS. */
  public final SocketChannel channel;

  /** Takes over the socket. */
  public ByteStream(SocketChannel channel) {
    this.channel = channel;
  }

  /** Returns whether it has TLS, so that Java code reads and writes the buffers. */
  public final boolean isEncrypted() {
    return this instanceof TlsStream;
  }

  public int read(ByteBuffer target) throws IOException {
    return channel.read(target);
  }

  /** Returns whether TLS holds bytes for {@link #read}, of which a selector will not tell. */
  public boolean hasBufferedInput() {
    return false;
  }

  /**
   * Writes what the socket takes.
   *
   * @return false if the source or TLS still holds bytes: call again when the socket is writable
   */
  public boolean write(ByteBuffer source) throws IOException {
    channel.write(source);
    return !source.hasRemaining();
  }

  @Override
  public final void close() {
    closeQuietly(channel);
  }

  public static void closeQuietly(@Nullable Closeable channel) {
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException _) {
      // The descriptor is released all the same.
    }
  }
}
