package io.pindown.ffi.internal.socket;

import io.pindown.ConnectOptions;
import io.pindown.Peer;
import io.pindown.Promise;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Set;
import java.util.function.BooleanSupplier;

/**
 * A TCP socket during a handshake, with TLS if the options ask for it. It blocks until {@link
 * #finish}, and never reads ahead. One thread uses it, and any thread may close it.
 */
public interface HandshakeSocket extends AutoCloseable {
  /** Opens a client's socket, which {@link #start} connects. */
  static HandshakeSocket to(InetSocketAddress server, ConnectOptions options) throws IOException {
    return new TcpHandshakeSocket(SocketChannel.open(), server, options);
  }

  /** Connects, if this is a client's socket, and runs the handshake of TLS. */
  void start(long deadline) throws IOException;

  /** Does what {@link io.pindown.spi.connect.Incoming#giveWayIf} says. */
  void giveWayIf(BooleanSupplier placeIsWanted);

  /** Returns the first byte that came over TCP, by which a protocol is known, or -1 if none has. */
  int firstByte();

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
