package io.pindown.core.internal.connect;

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
final class Frame {
  static final byte[] MAGIC = {'P', 'D', 'W', 'N'};
  static final int VERSION = 1;
  static final int MAX_BODY = 8192;

  // The types, and their fields.
  /** The client's device, endpoint address and greeting. */
  static final int HELLO = 1;

  /** The server's device, endpoint address and greeting. */
  static final int WELCOME = 2;

  /** Why the sender will not connect. Every version has this frame, in this form. */
  static final int REFUSED = 3;

  /** No field. */
  static final int READY = 4;

  /** How many of the sender's sends and writes with immediate data succeeded, in 8 bytes. */
  static final int GOODBYE = 5;

  /** Why the sender's end broke. */
  static final int BROKEN = 6;

  private static final int MAX_TEXT_CHARACTERS = 1500;

  final int type;
  private final ByteBuffer body;

  Frame(int type, byte[] body) {
    this.type = type;
    this.body = ByteBuffer.wrap(body);
  }

  static byte[] encode(int type, byte[]... fields) {
    int length = Arrays.stream(fields).mapToInt(field -> Short.BYTES + field.length).sum();
    ByteBuffer out = ByteBuffer.allocate(MAGIC.length + 2 + Short.BYTES + length);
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

  byte[] nextField() throws Refusal {
    try {
      byte[] field = new byte[Short.toUnsignedInt(body.getShort())];
      body.get(field);
      return field;
    } catch (BufferUnderflowException _) {
      throw new Refusal("a message of the handshake is cut short");
    }
  }

  /** Reads the peer's text. Control characters go, since it ends up in logs and terminals. */
  String nextText() throws Refusal {
    return new String(nextField(), StandardCharsets.UTF_8).replaceAll("\\p{Cc}", " ");
  }
}
