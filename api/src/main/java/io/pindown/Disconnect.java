package io.pindown;

/** How a connection ended. Immutable. */
public interface Disconnect {
  /** Who or what ended it. Constants may be added, so a switch needs a default. */
  enum Cause {
    /** We closed our end, or its queue, domain or device. */
    CLOSED,
    /**
     * The peer closed its end, and every send, write and atomic operation that it had posted has
     * arrived. Only a connection through a listener, or on {@code fabric:tcp}, can tell.
     */
    PEER_CLOSED,
    /** The peer died or stopped answering, or its end of the connection broke. */
    PEER_LOST,
    /** An operation of ours failed, memory was freed under one, or the device failed. */
    FAILED,
    /**
     * The peer closed its end while some of those operations were not done, and so dropped them.
     */
    PEER_ABORTED
  }

  /** Returns who or what ended it. */
  Cause cause();

  /** Returns what happened, in sentences for people. */
  String message();
}
