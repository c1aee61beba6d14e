package io.pindown.spark;

import java.io.IOException;
import java.util.Objects;

/** Says why blocks cannot go by RDMA. */
final class RdmaFailure extends IOException {
  private static final long serialVersionUID = 1L;

  private final FallbackReason reason;
  private final String detail;

  RdmaFailure(FallbackReason reason, String detail) {
    super(detail);
    this.reason = reason;
    this.detail = detail;
  }

  /** Creates a failure whose message is what was being done, and then the cause's message. */
  RdmaFailure(FallbackReason reason, String action, Throwable cause) {
    this(reason, action + ": " + Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
    initCause(cause);
  }

  FallbackReason reason() {
    return reason;
  }

  /** Returns the message, which is never null. */
  String detail() {
    return detail;
  }
}
