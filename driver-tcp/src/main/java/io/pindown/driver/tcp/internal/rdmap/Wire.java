package io.pindown.driver.tcp.internal.rdmap;

import static java.nio.ByteOrder.BIG_ENDIAN;

import java.lang.foreign.ValueLayout;

/** The numbers of RFC 5040, 5041 and 7306, and of Pindown's extensions. */
final class Wire {
  static final ValueLayout.OfShort SHORT = ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(BIG_ENDIAN);
  static final ValueLayout.OfInt INT = ValueLayout.JAVA_INT_UNALIGNED.withOrder(BIG_ENDIAN);
  static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(BIG_ENDIAN);

  // The first 16 bits of every header.
  static final int TAGGED = 0x8000;
  static final int LAST = 0x4000;
  static final int DDP_VERSION_MASK = 0x300;
  static final int DDP_VERSION = 0x100;
  static final int RDMAP_VERSION_MASK = 0xc0;
  static final int RDMAP_VERSION = 0x40;
  static final int OPCODE_MASK = 0xf;

  // The offsets in a header. An untagged one has a key only to invalidate it.
  static final int STAG = 2;
  static final int TAGGED_OFFSET = 6;
  static final int TAGGED_HEADER = 14;
  static final int QUEUE = 6;
  static final int MESSAGE_NUMBER = 10;
  static final int MESSAGE_OFFSET = 14;
  static final int UNTAGGED_HEADER = 18;

  // The opcodes.
  static final int WRITE = 0;
  static final int READ_REQUEST = 1;
  static final int READ_RESPONSE = 2;
  static final int SEND = 3;
  static final int SEND_INVALIDATE = 4;
  static final int SEND_SOLICITED = 5;
  static final int SEND_SOLICITED_INVALIDATE = 6;
  static final int TERMINATE = 7;
  static final int IMMEDIATE = 8;
  static final int IMMEDIATE_SOLICITED = 9;
  static final int ATOMIC_REQUEST = 10;
  static final int ATOMIC_RESPONSE = 11;

  // The untagged queues.
  static final int SEND_QUEUE = 0;
  static final int REQUEST_QUEUE = 1;
  static final int TERMINATE_QUEUE = 2;
  static final int ATOMIC_QUEUE = 3;

  // The lengths of the fixed payloads.
  static final int READ_REQUEST_BYTES = 28;
  static final int ATOMIC_REQUEST_BYTES = 52;
  static final int ATOMIC_RESPONSE_BYTES = 12;
  static final int IMMEDIATE_BYTES = 8;

  // The atomic operations.
  static final int FETCH_ADD = 0;
  static final int COMPARE_SWAP = 2;

  // What a terminate message quotes: the bad segment's length, its header, and a read request.
  static final int QUOTES_LENGTH = 0x8000;
  static final int QUOTES_HEADER = 0x4000;
  static final int QUOTES_REQUEST = 0x2000;

  // The flags of a status message.
  static final int PING = 1;
  static final int GOODBYE = 2;
  static final int DROPPED = 4;

  /** The longest send that may leave without a credit, and how many of them may. */
  static final int SHORT_MESSAGE = 4096;

  static final int MAX_UNCREDITED = 32;

  private Wire() {}

  /** Returns the count that has these low 16 bits, and is at or a little above a known one. */
  static long widen(long known, long bits) {
    return known + ((bits - known) & 0xffff);
  }
}
