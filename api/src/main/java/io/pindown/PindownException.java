package io.pindown;

import java.util.Objects;

/** Any failure of Pindown. The message gives the operation, the cause and the remedy. */
public final class PindownException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** What went wrong. Constants may be added, so a switch needs a default. */
  public enum Reason {
    /** An argument, option, layout or byte form makes no sense. */
    INVALID_ARGUMENT,
    /** A slice or transfer does not fit its region. */
    OUT_OF_BOUNDS,
    /** The call came too early or was repeated, such as a send before {@code connect}. */
    INVALID_STATE,
    /** The region, cache, pool, endpoint, domain or device is closed. */
    CLOSED,
    /** The memory's arena is closed. */
    ARENA_CLOSED,
    /** The memory belongs to a confined arena of another thread. */
    WRONG_THREAD,
    /** There is no such device or driver. */
    NOT_FOUND,
    /** A library, a kernel feature, an active port or the JVM's native access is missing. */
    UNAVAILABLE,
    /** The device does not have the right or feature that was asked for. */
    UNSUPPORTED,
    /** The region, message, buffer or table is above a stated maximum. */
    TOO_LARGE,
    /** Part of the range is not mapped. */
    UNMAPPED,
    /** Write access was asked for read-only memory. */
    READ_ONLY,
    /** The kernel does not pin this kind of memory, such as a shared writable disk file. */
    UNPINNABLE,
    /** The process's locked-memory limit is reached. */
    MEMLOCK_LIMIT,
    /** The device has no free key. */
    KEY_LIMIT,
    /** The device has no room for the translation table. */
    TABLE_LIMIT,
    /** The process has as many mappings as {@code vm.max_map_count} allows. */
    MAP_COUNT_LIMIT,
    /** The domain's budget of pinned bytes is reached. */
    BUDGET_LIMIT,
    /** The pool has no room and may not grow. */
    POOL_EXHAUSTED,
    /** The system is out of memory. */
    OUT_OF_MEMORY,
    /** The endpoint has as many transfers in flight as its queue holds. */
    QUEUE_FULL,
    /** A key is unknown, of another domain, or does not grant these bytes or rights. */
    ACCESS_DENIED,
    /** The peer is gone, or an earlier failure broke the connection. */
    CONNECTION_LOST,
    /** The wait ran out; the transfer goes on. */
    TIMEOUT,
    /** The waiting thread was interrupted; the transfer goes on. */
    INTERRUPTED,
    /** The driver or device failed in some other way. */
    DEVICE_ERROR,
    /** Nothing listens at the address, or what listens there cannot or will not connect to us. */
    CONNECTION_REFUSED,
    /** The process's rdma cgroup allows no more objects on the device, or no more open devices. */
    CGROUP_LIMIT,
    /** The peer's handler ran, but it threw or its reply could not be delivered. */
    HANDLER_FAILED,
    /** A call or an operation of a batch was sent, and may or may not have taken effect. */
    OUTCOME_UNKNOWN
  }

  /** What went wrong. */
  private final Reason reason;

  /** Creates an exception, as drivers and mocks do. */
  public PindownException(Reason reason, String message) {
    super(message);
    this.reason = Objects.requireNonNull(reason, "reason");
  }

  /** Creates an exception with a cause. */
  public PindownException(Reason reason, String message, Throwable cause) {
    super(message, cause);
    this.reason = Objects.requireNonNull(reason, "reason");
  }

  /** Returns what went wrong. */
  public Reason reason() {
    return reason;
  }
}
