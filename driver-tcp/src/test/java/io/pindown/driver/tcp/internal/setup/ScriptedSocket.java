package io.pindown.driver.tcp.internal.setup;

import io.pindown.ListenOptions;
import io.pindown.Peer;
import io.pindown.Promise;
import io.pindown.ffi.internal.socket.ByteStream;
import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.KnownPeer;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;

/** A handshake's socket whose peer sends given bytes and then leaves. It yields no stream. */
final class ScriptedSocket extends HandshakeSocket {
  static final InetSocketAddress ADDRESS =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);

  private final ByteBuffer input;
  private final ByteArrayOutputStream output = new ByteArrayOutputStream();
  private int asked;

  ScriptedSocket(ByteBuffer input) {
    super(null, ListenOptions.defaults(), null);
    this.input = input.slice();
  }

  /** Returns how many bytes the handshake has asked for, whether or not they came. */
  int bytesAskedFor() {
    return asked;
  }

  /** Returns what the handshake has sent. */
  byte[] written() {
    return output.toByteArray();
  }

  @Override
  public void start(long deadline) {}

  @Override
  public synchronized void reopen() {}

  @Override
  public int firstByte() {
    return input.limit() == 0 ? -1 : Byte.toUnsignedInt(input.get(0));
  }

  @Override
  public ByteBuffer read(int length) throws EOFException {
    asked += length;
    if (input.remaining() < length) {
      throw new EOFException("the other side closed the socket");
    }
    byte[] bytes = new byte[length];
    input.get(bytes);
    return ByteBuffer.wrap(bytes);
  }

  @Override
  public boolean hasInput() {
    return input.hasRemaining();
  }

  @Override
  public void write(byte[] bytes) {
    output.writeBytes(bytes);
  }

  @Override
  public void refuse(byte[] refusal) {
    write(refusal);
  }

  @Override
  public InetSocketAddress localAddress() {
    return ADDRESS;
  }

  @Override
  public Peer peer(byte[] greeting, Set<Promise> lacks) {
    return new KnownPeer(ADDRESS, ADDRESS, greeting, List.of(), lacks);
  }

  @Override
  public ByteStream finish() {
    return null;
  }

  @Override
  public synchronized void close() {}
}
