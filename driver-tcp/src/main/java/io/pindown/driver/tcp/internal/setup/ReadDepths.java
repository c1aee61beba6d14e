package io.pindown.driver.tcp.internal.setup;

import io.pindown.spi.connect.RefusalException;
import java.nio.ByteBuffer;

/**
 * The first 4 bytes of an enhanced request or reply (RFC 6581 section 9). In peer-to-peer mode the
 * client sends an empty frame once it is ready, so that either application may send first.
 *
 * @param inbound how many reads the sender answers at once (IRD)
 * @param outbound how many reads the sender wants to have in flight (ORD)
 * @param readyByWrite whether the empty frame may be a write
 * @param readyByRead whether it may be a read
 */
record ReadDepths(
    int inbound, int outbound, boolean peerToPeer, boolean readyByWrite, boolean readyByRead) {
  static final int BYTES = 4;

  /** A depth that the sender leaves to its application to agree. */
  static final int UNSPECIFIED = 0x3fff;

  /** What holds where the handshake has no depths. */
  static final ReadDepths ABSENT = new ReadDepths(UNSPECIFIED, UNSPECIFIED, false, false, false);

  private static final int FIRST_FLAG = 0x8000;
  private static final int SECOND_FLAG = 0x4000;

  static ReadDepths read(StartupFrame frame) throws RefusalException {
    if (!frame.isEnhanced()) {
      return ABSENT;
    }
    if (frame.privateData().remaining() < BYTES) {
      throw new RefusalException("an enhanced MPA frame lacks its read depths");
    }
    int ird = frame.privateData().getChar();
    int ord = frame.privateData().getChar();
    return new ReadDepths(
        ird & UNSPECIFIED,
        ord & UNSPECIFIED,
        (ird & FIRST_FLAG) != 0,
        (ord & FIRST_FLAG) != 0,
        (ord & SECOND_FLAG) != 0);
  }

  /** Returns the private data: these depths, and then the greeting. */
  byte[] before(byte[] greeting) {
    return ByteBuffer.allocate(BYTES + greeting.length)
        .putShort((short) (inbound | (peerToPeer ? FIRST_FLAG : 0)))
        .putShort(
            (short) (outbound | (readyByWrite ? FIRST_FLAG : 0) | (readyByRead ? SECOND_FLAG : 0)))
        .put(greeting)
        .array();
  }

  /** Returns how many reads the other side may have in flight. One is safe where none is stated. */
  int readsAllowed(int most) {
    return inbound == UNSPECIFIED ? 1 : Math.min(inbound, most);
  }

  /** Returns a server's reply to this request. */
  ReadDepths answer(int most) {
    boolean byRead = peerToPeer && readyByRead && !readyByWrite;
    return new ReadDepths(
        outbound == UNSPECIFIED ? UNSPECIFIED : Math.clamp(outbound, byRead ? 1 : 0, most),
        inbound == UNSPECIFIED ? UNSPECIFIED : readsAllowed(most),
        peerToPeer,
        peerToPeer && !byRead,
        byRead);
  }
}
