package io.pindown.driver.tcp.internal.setup;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.pindown.spi.connect.RefusalException;
import java.nio.ByteBuffer;

/**
 * The private data by which two Pindown peers know each other, in revision 1 of MPA: the bytes
 * {@code PINDOWN}, the version of the extensions, and in 2 bytes how many reads the sender answers
 * at once. The request of a {@link Meeting} has more behind that.
 */
final class Extensions {
  static final String OTHER_HANDSHAKE =
      "one side has Pindown's own handshake and the other plain MPA. Give both the same withHandshake; software that is not Pindown needs Handshake.RDMA_CM";

  private static final byte[] MAGIC = "PINDOWN".getBytes(US_ASCII);
  private static final int VERSION = 1;
  private static final int BYTES = MAGIC.length + 1 + Short.BYTES;

  private Extensions() {}

  static byte[] encode(Terms terms, byte... more) {
    return ByteBuffer.allocate(BYTES + more.length)
        .put(MAGIC)
        .put((byte) VERSION)
        .putShort((short) terms.maxReads())
        .put(more)
        .array();
  }

  static boolean areIn(StartupFrame frame) {
    ByteBuffer data = frame.privateData();
    return data.limit() >= BYTES && data.slice(0, MAGIC.length).equals(ByteBuffer.wrap(MAGIC));
  }

  /** Reads the peer's, and returns how many reads we may have in flight. */
  static int read(StartupFrame frame, Terms terms) throws RefusalException {
    if (!areIn(frame)) {
      throw new RefusalException(OTHER_HANDSHAKE);
    }
    ByteBuffer data = frame.privateData().position(MAGIC.length);
    int version = Byte.toUnsignedInt(data.get());
    if (version != VERSION) {
      throw new RefusalException(
          "one side speaks version %d of Pindown's protocol for fabric:tcp and the other version %d. Upgrade the older"
              .formatted(VERSION, version));
    }
    int reads = data.getChar();
    if (reads == 0) {
      throw new RefusalException("a Pindown peer must answer reads, and this one answers none");
    }
    return Math.min(reads, terms.maxReads());
  }
}
