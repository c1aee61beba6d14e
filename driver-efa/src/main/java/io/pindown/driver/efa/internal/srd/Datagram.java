package io.pindown.driver.efa.internal.srd;

import java.nio.ByteBuffer;

/**
 * One datagram on the heap: these fields, in this order.
 *
 * @param to the token of the receiver
 * @param from the token of the sender
 * @param kind one of the constants
 * @param number how much data the sender has sent before
 * @param used how much of the receiver's data the sender has used up
 * @param data DDP segments, each behind a length of 16 bits
 */
@SuppressWarnings("ArrayRecordComponent") // Datagrams are never compared.
record Datagram(long to, long from, int kind, int number, int used, byte[] data) {
  static final int HEADER = 28;

  /** Says that the sender has connected, and so holds an address handle for the receiver. */
  static final int HELLO = 1;

  static final int DATA = 2;

  /** Carries only the count of used data, to open the receiver's window. */
  static final int WINDOW = 3;

  /** Says that the sender has closed. No data comes from its number on. */
  static final int CLOSE = 4;

  /** Copies at least a header. */
  static Datagram read(ByteBuffer in) {
    byte[] data = new byte[in.remaining() - HEADER];
    in.get(HEADER, data);
    return new Datagram(in.getLong(), in.getLong(), in.getInt(), in.getInt(), in.getInt(), data);
  }

  /** Returns the length. */
  int write(ByteBuffer out) {
    return out.putLong(to)
        .putLong(from)
        .putInt(kind)
        .putInt(number)
        .putInt(used)
        .put(data)
        .position();
  }
}
