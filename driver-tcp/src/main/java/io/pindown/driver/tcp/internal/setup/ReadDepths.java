package io.pindown.driver.tcp.internal.setup;

import static io.pindown.driver.tcp.internal.setup.MpaHandshake.MAX_READS;

import io.pindown.spi.connect.RefusalException;
import java.nio.ByteBuffer;

/**
 * The first 4 bytes of an enhanced request or reply (RFC 6581 section 9). In peer-to-peer mode the
 * client sends an empty frame once it is ready, so that either application may send first.
 *
 * @param stated whether the handshake has these bytes at all
 * @param ird how many reads the sender answers at once, and the flag for peer-to-peer mode
 * @param ord how many it wants to have in flight, and flags for what the empty frame may be
 */
record ReadDepths(boolean stated, int ird, int ord) {
  static final int BYTES = 4;

  /** The bits of a depth. With all set, the sender leaves the depth to its application to agree. */
  private static final int DEPTH = 0x3fff;

  private static final int PEER_TO_PEER = 0x8000;
  private static final int BY_WRITE = 0x8000;
  private static final int BY_READ = 0x4000;

  static final ReadDepths ABSENT = new ReadDepths(false, DEPTH, DEPTH);
  static final ReadDepths OFFER =
      new ReadDepths(true, MAX_READS | PEER_TO_PEER, MAX_READS | BY_WRITE);

  static ReadDepths read(ByteBuffer privateData) throws RefusalException {
    if (privateData.remaining() < BYTES) {
      throw new RefusalException("an enhanced MPA frame lacks its read depths");
    }
    return new ReadDepths(true, privateData.getChar(), privateData.getChar());
  }

  byte[] before(byte[] greeting) {
    return ByteBuffer.allocate(BYTES + greeting.length)
        .putInt(ird << 16 | ord)
        .put(greeting)
        .array();
  }

  boolean peerToPeer() {
    return (ird & PEER_TO_PEER) != 0;
  }

  boolean readyByWrite() {
    return (ord & BY_WRITE) != 0;
  }

  /** Returns how many reads the other side may have in flight. One is safe where none is stated. */
  int readsAllowed() {
    return (ird & DEPTH) == DEPTH ? 1 : Math.min(ird & DEPTH, MAX_READS);
  }

  /** Returns a server's reply to this request. */
  ReadDepths answer() {
    boolean byRead = peerToPeer() && (ord & (BY_WRITE | BY_READ)) == BY_READ;
    int served =
        (ord & DEPTH) == DEPTH ? DEPTH : Math.clamp(ord & DEPTH, byRead ? 1 : 0, MAX_READS);
    int wanted = (ird & DEPTH) == DEPTH ? DEPTH : readsAllowed();
    return peerToPeer()
        ? new ReadDepths(stated, served | PEER_TO_PEER, wanted | (byRead ? BY_READ : BY_WRITE))
        : new ReadDepths(stated, served, wanted);
  }
}
