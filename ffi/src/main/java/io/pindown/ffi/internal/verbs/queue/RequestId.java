package io.pindown.ffi.internal.verbs.queue;

/**
 * The {@code wr_id} of a work request, which is all that a failed completion tells of it. From the
 * top: the kind of request, 24 bits for the connection's slot in its queue, and the low 32 bits of
 * the work's id. A shared receive has no connection, and its low bits are its own slot.
 */
final class RequestId {
  static final long READ_OR_WRITE = 0;
  static final long SEND = 1L << 56;
  static final long ATOMIC = 2L << 56;
  static final long PROBE = 3L << 56;

  /** A request of the driver's own, which stands for no work. */
  static final long OWN = 4L << 56;

  static final long RECEIVE = 5L << 56;
  static final long SHARED_RECEIVE = 6L << 56;

  private static final long LOW = 0xffff_ffffL;
  private static final int SLOTS = 1 << 24;

  private RequestId() {}

  /** Returns all of a connection's request but the kind, which is then {@link #READ_OR_WRITE}. */
  static long of(int slot, long workId) {
    return (long) slot << 32 | (workId & LOW);
  }

  static long kind(long requestId) {
    return requestId & (0xffL << 56);
  }

  static boolean isReceive(long requestId) {
    return requestId >= RECEIVE;
  }

  static int slot(long requestId) {
    return (int) (requestId >>> 32) & (SLOTS - 1);
  }

  /** Returns the work's id, given that of any other work of the same send or receive queue. */
  static long workId(long requestId, long sibling) {
    return (sibling & ~LOW) | (requestId & LOW);
  }
}
