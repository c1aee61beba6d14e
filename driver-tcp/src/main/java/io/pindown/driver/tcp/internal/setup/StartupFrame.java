package io.pindown.driver.tcp.internal.setup;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.pindown.ffi.internal.socket.HandshakeSocket;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * An MPA request or reply: a key of 16 characters, the flags, the revision, the length of the
 * private data in 2 bytes, and the private data.
 */
record StartupFrame(int flags, int revision, ByteBuffer privateData) {
  static final String REQUEST = "MPA ID Req Frame";
  static final String REPLY = "MPA ID Rep Frame";

  static final int MARKERS = 0x80;
  static final int CRC = 0x40;
  static final int REJECTED = 0x20;

  /** In revision 2: the private data begins with {@link ReadDepths}. */
  static final int ENHANCED = 0x10;

  static final int MAX_PRIVATE_DATA = 512;

  /** The first byte of the handshake that Pindown has on other devices, and once had on this. */
  static final int OTHER_PINDOWN = 'P';

  private static final int FIELDS = 2 + Short.BYTES;

  static StartupFrame read(HandshakeSocket socket, String key, long deadline) throws IOException {
    // The first byte by itself, so that another protocol is refused without waiting for more.
    int first = socket.read(1, deadline).get();
    if (first == OTHER_PINDOWN) {
      throw new RefusalException(
          "one side is on fabric:tcp, and the other is on another kind of device or has an older Pindown with another wire protocol. Give both the same device and release");
    }
    if (first != key.charAt(0)
        || !socket.read(key.length() - 1, deadline).equals(US_ASCII.encode(key.substring(1)))) {
      throw new RefusalException(
          "one side does not speak Pindown's protocol or MPA. Check the host and the port");
    }
    ByteBuffer fields = socket.read(FIELDS, deadline);
    int flags = Byte.toUnsignedInt(fields.get());
    int revision = Byte.toUnsignedInt(fields.get());
    int length = fields.getChar();
    if (length > MAX_PRIVATE_DATA) {
      throw new RefusalException(
          "MPA allows %d bytes of private data, and this has %d"
              .formatted(MAX_PRIVATE_DATA, length));
    }
    return new StartupFrame(flags, revision, socket.read(length, deadline));
  }

  static byte[] encode(String key, int flags, int revision, byte[] privateData) {
    return ByteBuffer.allocate(key.length() + FIELDS + privateData.length)
        .put(key.getBytes(US_ASCII))
        .put((byte) flags)
        .put((byte) revision)
        .putShort((short) privateData.length)
        .put(privateData)
        .array();
  }

  static int crcFlag(boolean crc) {
    return crc ? CRC : 0;
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  boolean isEnhanced() {
    return revision == 2 && has(ENHANCED);
  }

  void requireSupported() throws RefusalException {
    if (revision != 1 && revision != 2) {
      throw new RefusalException(
          "fabric:tcp speaks revisions 1 and 2 of MPA, and its peer revision " + revision);
    }
    if (has(MARKERS)) {
      throw new RefusalException("fabric:tcp has no MPA markers, and its peer asks for them");
    }
  }

  /** Takes the private data that has not been read yet. */
  byte[] rest() {
    byte[] rest = new byte[privateData.remaining()];
    privateData.get(rest);
    return rest;
  }
}
