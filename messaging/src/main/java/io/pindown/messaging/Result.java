package io.pindown.messaging;

import io.pindown.PindownException;
import java.util.Optional;

/**
 * How one {@link Operation} of a batch ended.
 *
 * @param failure nothing after a success. {@code ACCESS_DENIED} means that the key was refused, and
 *     {@code OUTCOME_UNKNOWN} that a write or an atomic operation may have taken effect.
 * @param previous the word's old value, if an atomic operation succeeded; otherwise 0
 */
public record Result(Optional<PindownException> failure, long previous) {
  /** Returns whether the operation succeeded. */
  public boolean succeeded() {
    return failure.isEmpty();
  }
}
