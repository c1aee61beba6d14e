package io.pindown.driver.efa.internal.srd;

import java.nio.ByteBuffer;

/**
 * One datagram on the heap. Its header has the tokens of the receiver and the sender, its kind, its
 * number, and how many of the receiver's datagrams the sender has used up. Data follows as DDP
 * segments, each behind a length of 16 bits.
 */
final class Datagram {
  static final int HEADER = 28;

  /** Says that the sender has connected, and so holds an address handle for the receiver. */
  static final int HELLO = 1;

  static final int DATA = 2;

  /** Carries only the header's count, to open the receiver's window. */
  static final int WINDOW = 3;

  /** Says that the sender has closed. Its number is that which the next data would have had. */
  static final int CLOSE = 4;

  private final ByteBuffer bytes;

  /** Wraps at least a header. */
  Datagram(byte[] bytes) {
    this.bytes = ByteBuffer.wrap(bytes);
  }

  void setHeader(long to, long from, int kind, int number, int used) {
    bytes.putLong(0, to).putLong(8, from).putInt(16, kind).putInt(20, number).putInt(24, used);
  }

  long to() {
    return bytes.getLong(0);
  }

  long from() {
    return bytes.getLong(8);
  }

  int kind() {
    return bytes.getInt(16);
  }

  int number() {
    return bytes.getInt(20);
  }

  int used() {
    return bytes.getInt(24);
  }

  byte[] bytes() {
    return bytes.array();
  }
}
