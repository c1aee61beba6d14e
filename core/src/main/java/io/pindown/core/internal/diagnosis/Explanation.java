package io.pindown.core.internal.diagnosis;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.ErrnoException;
import java.util.Optional;

/**
 * Why a call failed.
 *
 * @param reason the kind of cause
 * @param text the cause and the remedy, to follow a colon
 */
record Explanation(Reason reason, String text) {
  /** Returns an explanation that only repeats the error number, and adds a remedy. */
  static Explanation of(Reason reason, ErrnoException failure, String remedy) {
    return new Explanation(reason, failure.getMessage() + ". " + remedy);
  }

  /** Returns the result of a search that has found the cause. */
  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  static Optional<Explanation> found(Reason reason, String format, Object... values) {
    return Optional.of(new Explanation(reason, format.formatted(values)));
  }

  /** Returns the failure for the user; {@code operation} follows "Cannot". */
  PindownException failure(String operation, ErrnoException cause) {
    return new PindownException(reason, "Cannot " + operation + ": " + text, cause);
  }
}
