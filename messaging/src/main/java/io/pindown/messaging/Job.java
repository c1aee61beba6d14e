package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.concurrent.CompletableFuture;

/** A call or a batch. It is made on the caller's thread, and its methods run on the loop. */
abstract class Job<T> {
  final CompletableFuture<T> done = new CompletableFuture<>();

  /** Starts it. It runs {@code freeRoom} once it no longer counts against the session's window. */
  abstract void start(Runnable freeRoom);

  /** Fails it instead of starting it. */
  abstract void refuse(PindownException cause);

  /** Completes it soon, at its deadline or an interrupt, and lets go of the caller's memory. */
  abstract void abandon(PindownException cause);

  /** Returns the failure of something that may have taken effect. */
  static PindownException unknown(String what, PindownException cause) {
    return new PindownException(
        Reason.OUTCOME_UNKNOWN,
        "The %s was sent, and may have taken effect. %s".formatted(what, cause.getMessage()),
        cause);
  }
}
