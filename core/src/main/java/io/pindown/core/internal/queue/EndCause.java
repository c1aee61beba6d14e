package io.pindown.core.internal.queue;

import io.pindown.Disconnect.Cause;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Work.Opcode;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What broke one connection, if anything has, and the words for its failed work. The first cause is
 * kept.
 */
final class EndCause {
  static final Failure CLOSED = new Failure(Reason.CLOSED, "it was closed", null);

  /** The peer's name for messages, or nothing. */
  String peerName = "";

  private final String device;
  private @Nullable Failure failure;
  private Cause cause = Cause.FAILED;

  /** The message of the operation that broke the connection, if one did. */
  private @Nullable String culprit;

  EndCause(String device) {
    this.device = device;
  }

  boolean isSet() {
    return failure != null;
  }

  Cause cause() {
    return cause;
  }

  /** Sets the cause, in place of any earlier one. It never throws. */
  void set(Cause cause, Failure why, @Nullable Operation operation) {
    this.cause = cause;
    failure = why;
    culprit = null;
    try {
      culprit = operation == null ? null : explain(operation, why);
    } catch (OutOfMemoryError _) {
      // The explanation then lacks only the operation.
    }
  }

  PindownException failureOf(Operation operation) {
    Failure own = operation.failure;
    if (own != null) {
      return own.toException(explain(operation, own));
    }
    if (cause == Cause.CLOSED) {
      return Refusals.of(
          Reason.CLOSED, operation.opcode(), operation.bytes(), "the endpoint was closed first.");
    }
    return new PindownException(
        Reason.CONNECTION_LOST,
        "A %s %s failed: the connection is broken. %s Connect a new pair of endpoints."
            .formatted(operation.describe(), where(), explanation()));
  }

  private String explain(Operation operation, Failure why) {
    boolean remote = !operation.is(Opcode.SEND) && !operation.is(Opcode.RECEIVE);
    String key =
        remote && why.reason() == Reason.ACCESS_DENIED
            ? " with key 0x%x at address 0x%x"
                .formatted(operation.remoteKey(), operation.remoteStart())
            : "";
    return "A %s %s%s failed: %s.".formatted(operation.describe(), where(), key, why.why());
  }

  String explanation() {
    if (culprit != null) {
      return culprit;
    }
    return "The connection %s ended: %s."
        .formatted(where(), Objects.requireNonNullElse(failure, CLOSED).why());
  }

  String where() {
    return "on " + device + (peerName.isEmpty() ? "" : " to " + peerName);
  }
}
