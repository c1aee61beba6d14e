package io.pindown;

/**
 * Something that Pindown promises and the RDMA standards do not; see {@link Capabilities#lacks()}
 * and {@link Peer#lacks()}. Constants may be added.
 */
public enum Promise {
  /** A send waits for a receive. Without this, one that finds no receive ends the connection. */
  SEND_WAITS_FOR_RECEIVE,
  /**
   * A write or send succeeds only once its bytes are in place. Without this, it succeeds once they
   * have left, and a refused key ends the connection later. A read behind it confirms it.
   */
  SUCCESS_MEANS_DELIVERED,
  /**
   * An operation that the peer refuses fails with {@code ACCESS_DENIED} or {@code TOO_LARGE}.
   * Without this, the connection ends with {@code CONNECTION_LOST}, and no operation is singled
   * out.
   */
  FAILURE_NAMES_CAUSE,
  /**
   * Closing a region stops a read that the peer has begun. Without this, that read goes on, and may
   * see what is stored there afterwards.
   */
  CLOSE_STOPS_READS,
  /** Atomic operations work. Without this, they are refused with {@code UNSUPPORTED}. */
  ATOMICS,
  /** Immediate data works. Without this, it is refused with {@code UNSUPPORTED}. */
  IMMEDIATE_DATA,
  /** {@link Disconnect#cause()} tells an orderly close from a crash or from dropped work. */
  ORDERLY_CLOSE,
  /** A greeting arrives with its own length. Without this, it may be padded with zeros. */
  EXACT_GREETING,
  /**
   * A peer's send with invalidate ends that key, and the receive reports it. Without this, do not
   * ask the peer for one: it may go unreported, or end the connection.
   */
  SEND_WITH_INVALIDATE
}
