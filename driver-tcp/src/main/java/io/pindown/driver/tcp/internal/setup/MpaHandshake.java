package io.pindown.driver.tcp.internal.setup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.ffi.internal.socket.SocketHandshake;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;

/**
 * What every handshake on {@code fabric:tcp} begins with: the MPA request and reply. Each is a key
 * of 16 characters, the flags, the revision, the length of the private data in 2 bytes, and that.
 */
abstract class MpaHandshake extends SocketHandshake {
  /** The most reads and atomic operations in flight each way, which is also Soft-iWARP's limit. */
  static final int MAX_READS = 128;

  static final int MAX_PRIVATE_DATA = 512;
  static final String OTHER_HANDSHAKE =
      "one side has Pindown's own handshake and the other plain MPA. Give both the same withHandshake; software that is not Pindown needs Handshake.RDMA_CM";

  private static final String REQUEST = "MPA ID Req Frame";
  private static final String REPLY = "MPA ID Rep Frame";
  private static final int FIELDS = 2 + Short.BYTES;

  // The flags. In revision 2, ENHANCED means that the private data begins with read depths.
  private static final int MARKERS = 0x80;
  private static final int CRC = 0x40;
  private static final int REJECTED = 0x20;
  private static final int ENHANCED = 0x10;

  /** The most private data that Linux passes on to a program, less the read depths. */
  private static final int MAX_REJECTION = 250;

  /** Opens a refusal in the handshake of other devices, which every release can read. */
  private static final String OTHER_PINDOWNS_REFUSAL = "PDWN\1\3";

  /** Whether frames carry a CRC, which they do if either side asks. */
  boolean crc;

  /** Whether the request and reply are over, so that only frames may follow. */
  boolean started;

  /** The revision that we speak. A server takes the client's. */
  int revision = 1;

  /** The peer's read depths, if it has sent any. */
  ReadDepths depths = ReadDepths.ABSENT;

  MpaHandshake(HandshakeSocket socket, boolean crc) {
    super(socket);
    this.crc = crc;
  }

  /** Sends a request. Returns the reply's private data, unless that is a rejection. */
  final ByteBuffer request(ReadDepths ours, byte[] privateData) throws IOException {
    socket.write(encode(REQUEST, crc ? CRC : 0, ours, privateData));
    ByteBuffer reply = read(REPLY);
    started = true;
    return reply;
  }

  /** Returns the request's private data. */
  final ByteBuffer readRequest(long deadline) throws IOException {
    socket.start(deadline);
    return read(REQUEST);
  }

  final void reply(ReadDepths ours, byte[] privateData) throws IOException {
    started = true;
    socket.write(encode(REPLY, crc ? CRC : 0, ours, privateData));
  }

  private byte[] encode(String key, int flags, ReadDepths ours, byte[] privateData) {
    byte[] data = ours.stated() ? ours.before(privateData) : privateData;
    return ByteBuffer.allocate(key.length() + FIELDS + data.length)
        .put(key.getBytes(US_ASCII))
        .put((byte) (flags | (ours.stated() ? ENHANCED : 0)))
        .put((byte) revision)
        .putShort((short) data.length)
        .put(data)
        .array();
  }

  private ByteBuffer read(String key) throws IOException {
    // The first byte by itself, so that another protocol is refused without waiting for more.
    int first = socket.read(1).get();
    if (first == OTHER_PINDOWNS_REFUSAL.charAt(0)) {
      throw new RefusalException(
          "one side is on fabric:tcp, and the other is on another kind of device or has an older Pindown with another wire protocol. Give both the same device and release");
    }
    if (first != key.charAt(0)
        || !socket.read(key.length() - 1).equals(US_ASCII.encode(key.substring(1)))) {
      throw new RefusalException(
          "one side does not speak Pindown's protocol or MPA. Check the host and the port");
    }
    ByteBuffer fields = socket.read(FIELDS);
    int flags = Byte.toUnsignedInt(fields.get());
    int theirRevision = Byte.toUnsignedInt(fields.get());
    int length = fields.getChar();
    if (length > MAX_PRIVATE_DATA) {
      throw new RefusalException(
          "MPA allows %d bytes of private data, and this has %d"
              .formatted(MAX_PRIVATE_DATA, length));
    }
    ByteBuffer data = socket.read(length);
    revision = Math.clamp(theirRevision, 1, 2);
    boolean enhanced = theirRevision == 2 && (flags & ENHANCED) != 0;
    if (key.equals(REPLY) && (flags & REJECTED) != 0) {
      throw RefusalException.byPeer(
          rest(data.position(enhanced && length >= ReadDepths.BYTES ? ReadDepths.BYTES : 0)));
    }
    if (theirRevision != revision) {
      throw new RefusalException(
          "fabric:tcp speaks revisions 1 and 2 of MPA, and its peer revision " + theirRevision);
    }
    if ((flags & MARKERS) != 0) {
      throw new RefusalException("fabric:tcp has no MPA markers, and its peer asks for them");
    }
    crc |= (flags & CRC) != 0;
    depths = enhanced ? ReadDepths.read(data) : ReadDepths.ABSENT;
    return data;
  }

  static byte[] rest(ByteBuffer data) {
    byte[] rest = new byte[data.remaining()];
    data.get(rest);
    return rest;
  }

  /** Turns the client away, in its own protocol if that is Pindown's for other devices. */
  @Override
  public void reject(String why) {
    ByteBuffer text = ByteBuffer.allocate(MAX_REJECTION);
    var _ = UTF_8.newEncoder().encode(CharBuffer.wrap(why), text, true);
    byte[] reason = rest(text.flip());
    if (started) {
      close();
    } else if (socket.firstByte() == OTHER_PINDOWNS_REFUSAL.charAt(0)) {
      socket.refuse(
          ByteBuffer.allocate(OTHER_PINDOWNS_REFUSAL.length() + 2 * Short.BYTES + reason.length)
              .put(OTHER_PINDOWNS_REFUSAL.getBytes(US_ASCII))
              .putShort((short) (Short.BYTES + reason.length))
              .putShort((short) reason.length)
              .put(reason)
              .array());
    } else {
      socket.refuse(encode(REPLY, REJECTED, ReadDepths.ABSENT, reason));
    }
  }

  /** Gives the socket to our end. Closing it under that end's queue would fail the whole queue. */
  final void handOver(LocalEnd end, MpaStream stream) {
    end.connect(connection -> {
      socket.disown();
      ((MpaStream.Owner) connection).established(stream);
    });
  }
}
