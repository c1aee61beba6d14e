package io.pindown.core.internal.queue;

import static io.pindown.spi.Work.Opcode.RECEIVE;

/**
 * The layout of {@code Work.id()}: a sequence number in bits 0 to 31, bit 32 for a receive, and the
 * connection's number from bit 33 on. A shared receive has connection 0, and its slot as the
 * sequence number.
 */
final class WorkIds {
  /** The number that no connection has. */
  static final int SHARED = 0;

  private static final long RECEIVE = 1L << 32;
  private static final int CONNECTION_SHIFT = 33;

  private WorkIds() {}

  static long of(int connection, boolean receive, int sequence) {
    return (long) connection << CONNECTION_SHIFT
        | (receive ? RECEIVE : 0)
        | Integer.toUnsignedLong(sequence);
  }

  static int connection(long id) {
    return (int) (id >>> CONNECTION_SHIFT);
  }

  static boolean isReceive(long id) {
    return (id & RECEIVE) != 0;
  }

  static int sequence(long id) {
    return (int) id;
  }
}
