package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A call or a batch, within its session's window and its deadline. It is made on the caller's
 * thread, and then runs on the loop.
 */
abstract class Job<T> {
  /** The loop's work must not be chained on this: a thread that waits for it may run that. */
  final CompletableFuture<T> done = new CompletableFuture<>();

  private final OpenSession session;
  private final Duration timeout;
  private final long deadline;

  /** A job takes one place, and the longest message half of all. That bounds their bytes too. */
  private final int places;

  private Loop.@Nullable Timer timer;

  /** Waits for room for a job whose message has this many bytes. */
  Job(OpenSession session, long bytes, Duration timeout) {
    this.session = session;
    this.timeout = timeout;
    deadline = Loop.deadline(timeout);
    session.limits.checkLength(bytes);
    int longest = session.limits.maxMessageBytes();
    places = bytes <= Frame.MAX_INLINE ? 1 : (int) Math.ceilDiv(bytes * Frame.WINDOW / 2, longest);
    boolean onLoop = session.loop.isCurrent();
    try {
      if (onLoop
          ? !session.window.tryAcquire(places)
          : !session.window.tryAcquire(
              places, deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        throw new PindownException(
            onLoop ? Reason.QUEUE_FULL : Reason.TIMEOUT,
            "Nothing was sent, because the session's earlier calls and batches are not done.");
      }
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  abstract void start();

  /** Completes it soon, whether it has started or not, and lets go of the caller's memory. */
  abstract void abandon(PindownException cause);

  /** Starts a job. Every failure comes through the future. */
  static <T> CompletableFuture<T> submit(Supplier<Job<T>> maker) {
    try {
      Job<T> job = maker.get();
      job.session.loop.execute(job::begin);
      return job.done.whenCompleteAsync((_, _) -> {}, Loop.VIRTUAL_THREADS);
    } catch (PindownException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /** Starts it, and waits for it. */
  final T run() {
    session.loop.startAndPoll(this::begin, done);
    try {
      return done.get();
    } catch (InterruptedException e) {
      PindownException cause = interrupted();
      session.loop.execute(() -> {
        if (!done.isDone()) {
          abandon(cause);
        }
      });
    } catch (ExecutionException _) {
      // Thrown below.
    }
    return Loop.join(done);
  }

  private void begin() {
    session.countJobs(1);
    if (session.closing.isDone()) {
      abandon(session.closing.join());
    } else {
      timer = session.loop.at(deadline, this::expire);
      start();
    }
  }

  private void expire() {
    String late = "It was not done within " + timeout.toMillis() + " ms.";
    abandon(new PindownException(Reason.TIMEOUT, late));
  }

  /** Gives back its places in the window. */
  final void freeRoom() {
    session.window.release(places);
  }

  final void succeed(T result) {
    finish();
    done.complete(result);
  }

  final void fail(PindownException cause) {
    finish();
    done.completeExceptionally(cause);
  }

  private void finish() {
    if (!done.isDone()) {
      session.loop.cancel(timer);
      session.countJobs(-1);
    }
  }

  /** Returns the failure of something that may have taken effect. */
  static PindownException unknown(String what, PindownException cause) {
    return new PindownException(
        Reason.OUTCOME_UNKNOWN,
        "The %s was sent, and may have taken effect. %s".formatted(what, cause.getMessage()),
        cause);
  }

  /** Sets the interrupt again, and returns the failure that it causes. */
  static PindownException interrupted() {
    Thread.currentThread().interrupt();
    return new PindownException(Reason.INTERRUPTED, "The waiting thread was interrupted.");
  }
}
