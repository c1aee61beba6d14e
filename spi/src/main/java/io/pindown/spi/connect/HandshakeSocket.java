package io.pindown.spi.connect;

import io.pindown.ConnectOptions;
import io.pindown.Peer;
import io.pindown.Promise;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Set;

/**
 * A TCP socket during a handshake, with TLS if the options ask for it. It blocks until {@link
 * #finish}, and never reads ahead. One thread uses it, and any thread may close it.
 */
public interface HandshakeSocket extends AutoCloseable {
  /** Opens a socket for {@link #connect}. */
  static HandshakeSocket open() throws IOException {
    return new TcpHandshakeSocket(SocketChannel.open(), null, null);
  }

  /** Connects as a client. */
  void connect(InetSocketAddress server, ConnectOptions options, long deadline) throws IOException;

  /** Waits for the peer's first byte, and returns false if the deadline comes first. */
  boolean awaitFirstByte(long deadline) throws IOException;

  /** Returns the first byte that came over TCP, by which a protocol is known, or -1 if none has. */
  int firstByte();

  /** Starts as a server, with the options of its listener. */
  void accept(long deadline) throws IOException;

  /** Reads exactly this many bytes. */
  ByteBuffer read(int length, long deadline) throws IOException;

  /** Returns whether bytes have come that have not been read. */
  boolean hasInput() throws IOException;

  /** Writes the bytes. A handshake must send less than a socket's buffer holds, a few KiB. */
  void write(byte[] bytes) throws IOException;

  /** Writes a refusal if it can, gives the peer a moment to read it, and closes the socket. */
  void refuse(byte[] refusal);

  /** Returns the address of this host that the connection uses. */
  InetSocketAddress localAddress() throws IOException;

  /** Returns the peer, with its address and certificates. */
  Peer peer(byte[] greeting, Set<Promise> lacks) throws IOException;

  /** Ends the handshake, and returns the socket in a form that does not block. */
  ByteStream finish() throws IOException;

  @Override
  void close();
}
