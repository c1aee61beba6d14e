package io.pindown.spark;

import java.io.IOException;
import java.util.Objects;

/** Says why blocks cannot go by RDMA. */
final class RdmaFailure extends IOException {
  private static final long serialVersionUID = 1L;

  private final FallbackReason reason;

  RdmaFailure(FallbackReason reason, String message) {
    super(message);
    this.reason = reason;
  }

  /** Creates a failure whose message is what was being done, and then the cause's message. */
  RdmaFailure(FallbackReason reason, String action, Throwable cause) {
    super(action + ": " + Objects.requireNonNullElse(cause.getMessage(), cause), cause);
    this.reason = reason;
  }

  FallbackReason reason() {
    return reason;
  }

  @Override
  public String getMessage() {
    return Objects.requireNonNull(super.getMessage());
  }
}
