package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.concurrent.CompletableFuture;

/** A call or a batch. It is made on the caller's thread, and its methods run on the loop. */
abstract class Job<T> {
  /**
   * For the caller. The loop's work must not be chained on it: a thread that waits may run that.
   */
  final CompletableFuture<T> done = new CompletableFuture<>();

  Runnable onDone = () -> {};

  final void succeed(T result) {
    if (done.complete(result)) {
      onDone.run();
    }
  }

  final void fail(PindownException cause) {
    if (done.completeExceptionally(cause)) {
      onDone.run();
    }
  }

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
