package io.pindown;

import java.util.Optional;
import java.util.OptionalLong;

/**
 * The end of an operation, or the start or end of a connection. It is a view that {@link
 * WorkQueue#poll} reuses, so it is valid only until the handler returns.
 */
public interface WorkCompletion {
  /** What has completed. Constants may be added, so a switch needs a default. */
  enum Kind {
    /** A read. */
    READ,
    /** A write. */
    WRITE,
    /** A send. */
    SEND,
    /** A receive, of one connection or shared. */
    RECEIVE,
    /** A fetch-and-add. */
    FETCH_AND_ADD,
    /** A compare-and-swap. */
    COMPARE_AND_SWAP,
    /**
     * A listener or {@link Connection#startConnect} has connected it. This comes before its other
     * completions.
     */
    CONNECTED,
    /** A connection has ended; {@link Connection#disconnection()} says how. */
    DISCONNECTED
  }

  /** Returns what has completed. */
  Kind kind();

  /**
   * Returns the token that the operation was posted with; 0 for the start or end of a connection.
   */
  long token();

  /**
   * Returns the connection. For a shared receive that failed before any connection took it, that is
   * a placeholder, which is closed and has no attachment.
   */
  Connection connection();

  /**
   * Returns false if the operation failed. It is also false for {@link Kind#DISCONNECTED}, even
   * after an orderly close, so that a handler cannot take that for an operation that moved its
   * bytes.
   */
  boolean succeeded();

  /** Returns why the operation failed or the connection ended, or nothing after a success. */
  Optional<PindownException> failure();

  /**
   * Returns the bytes moved; 0 after a failure. For a receive it is the length of the message,
   * which is 0 if a write with immediate data ended it.
   */
  long bytes();

  /** Returns whether this is a receive that came with immediate data. */
  boolean hasImmediate();

  /** Returns the immediate data, or 0 if there is none. */
  int immediate();

  /**
   * Returns the remote key of ours that the message of this receive invalidated, as NVMe over
   * Fabrics does. That key is dead, and its region's next {@link Region#remote()} makes a new one.
   */
  OptionalLong invalidatedKey();
}
