package io.pindown.core.internal.connect;

import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * One message on the socket: the bytes {@code PDWN}, the version, the type, the length of the body
 * in 2 bytes, and the body. The body is a list of fields, each a length in 2 bytes and that many
 * bytes. Numbers are big-endian and text is UTF-8. A reader ignores further fields, so a later
 * release can add some without a new version.
 */
record Frame(int type, ByteBuffer body) {
  static final byte[] MAGIC = {'P', 'D', 'W', 'N'};
  static final int VERSION = 2;
  static final int HEADER = MAGIC.length + 2 + Short.BYTES;
  static final int MAX_BODY = 8192;

  // The types, and their fields.
  /** The client's device, endpoint address and greeting. */
  static final int HELLO = 1;

  /** The server's device, endpoint address and greeting. */
  static final int WELCOME = 2;

  /** Why the sender will not connect. Every version has this frame, in this form. */
  static final int REFUSED = 3;

  /** The sender's probe has succeeded. No field. */
  static final int READY = 4;

  /**
   * How many of the sender's sends and writes with immediate data succeeded, in 8 bytes; and 1 byte
   * that is 1 if it dropped work.
   */
  static final int GOODBYE = 5;

  /** Why the sender's end broke. */
  static final int BROKEN = 6;

  private static final int MAX_TEXT_CHARACTERS = 1500;

  /** Supplies exactly the bytes asked for. */
  interface Source {
    ByteBuffer read(int length) throws IOException;
  }

  static Frame read(Source source) throws IOException {
    // A byte at a time, so that another protocol is known by its first byte.
    for (byte expected : MAGIC) {
      if (source.read(1).get() != expected) {
        throw new RefusalException(
            "one side does not speak Pindown's protocol, or is on fabric:tcp and the other is not. Check the host, the port and the devices");
      }
    }
    ByteBuffer header = source.read(HEADER - MAGIC.length);
    int version = Byte.toUnsignedInt(header.get());
    int type = Byte.toUnsignedInt(header.get());
    int length = Short.toUnsignedInt(header.getShort());
    if (version != VERSION && type != REFUSED) {
      throw new RefusalException(
          "one side speaks version %d of Pindown's protocol and the other version %d. Upgrade the older"
              .formatted(VERSION, version));
    }
    if (length > MAX_BODY) {
      throw new RefusalException(
          "a message of the handshake has at most %d bytes, and this has %d"
              .formatted(MAX_BODY, length));
    }
    return new Frame(type, source.read(length));
  }

  static byte[] encode(int type, byte[]... fields) {
    int length = Arrays.stream(fields).mapToInt(field -> Short.BYTES + field.length).sum();
    ByteBuffer out = ByteBuffer.allocate(HEADER + length);
    out.put(MAGIC).put((byte) VERSION).put((byte) type).putShort((short) length);
    for (byte[] field : fields) {
      out.putShort((short) field.length).put(field);
    }
    return out.array();
  }

  static byte[] text(String text) {
    return text.substring(0, Math.min(text.length(), MAX_TEXT_CHARACTERS))
        .getBytes(StandardCharsets.UTF_8);
  }

  byte[] nextField() throws RefusalException {
    try {
      byte[] field = new byte[Short.toUnsignedInt(body.getShort())];
      body.get(field);
      return field;
    } catch (BufferUnderflowException _) {
      throw new RefusalException("a message of the handshake is cut short");
    }
  }

  String nextText() throws RefusalException {
    return RefusalException.printable(nextField());
  }
}
