package io.pindown.messaging;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Brings a session's jobs from any thread onto the loop, within its window and their deadlines. */
final class Jobs {
  private final Loop loop;
  private final int maxMessageBytes;
  private final CompletableFuture<PindownException> closing;
  private final Runnable onIdle;

  /** A job takes one place, and the longest message half of all. That bounds their bytes too. */
  private final Semaphore window = new Semaphore(Frame.WINDOW, true);

  private int unfinished;

  Jobs(
      Loop loop,
      int maxMessageBytes,
      CompletableFuture<PindownException> closing,
      Runnable onIdle) {
    this.loop = loop;
    this.maxMessageBytes = maxMessageBytes;
    this.closing = closing;
    this.onIdle = onIdle;
  }

  boolean isIdle() {
    return unfinished == 0;
  }

  /** Runs a job whose message has this many bytes, and waits for it. */
  <T> T run(Supplier<Job<T>> maker, long bytes, Duration timeout) {
    loop.requireMayBlock();
    Admitted<T> admitted = admit(maker, bytes, timeout);
    Job<T> job = admitted.job;
    loop.submitAndPoll(admitted, job.done);
    try {
      return job.done.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      loop.execute(() -> admitted.abandon(interrupted()));
    } catch (ExecutionException _) {
      // Thrown below.
    }
    return Loop.join(job.done);
  }

  /** Starts a job. Every failure comes through the future. */
  <T> CompletableFuture<T> submit(Supplier<Job<T>> maker, long bytes, Duration timeout) {
    try {
      Admitted<T> admitted = admit(maker, bytes, timeout);
      loop.submit(admitted, admitted.job.done);
      return admitted.job.done.whenCompleteAsync((_, _) -> {}, Loop.VIRTUAL_THREADS);
    } catch (PindownException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private <T> Admitted<T> admit(Supplier<Job<T>> maker, long bytes, Duration timeout) {
    long deadline = Loop.deadline(timeout);
    var _ = MessengerOptions.checkLength(bytes, maxMessageBytes);
    int places =
        bytes <= Frame.MAX_INLINE
            ? 1
            : (int) Math.ceilDiv(bytes * Frame.WINDOW / 2, maxMessageBytes);
    awaitRoom(places, deadline);
    try {
      return new Admitted<>(maker.get(), places, deadline, timeout);
    } catch (Throwable e) {
      window.release(places);
      // Making a job needs memory that a closed messenger no longer has.
      if (closing.isDone()) {
        throw closing.join();
      }
      throw e;
    }
  }

  private void awaitRoom(int places, long deadline) {
    try {
      if (loop.isCurrent()
          ? !window.tryAcquire(places)
          : !window.tryAcquire(places, deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        throw new PindownException(
            loop.isCurrent() ? Reason.QUEUE_FULL : Reason.TIMEOUT,
            "Nothing was sent, because the session's earlier calls and batches are not done.");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw interrupted();
    }
  }

  private static PindownException interrupted() {
    return new PindownException(Reason.INTERRUPTED, "The waiting thread was interrupted.");
  }

  /** A job that has its places in the window. Running this, on the loop, starts it. */
  private final class Admitted<T> implements Runnable {
    private final Job<T> job;
    private final int places;
    private final long deadline;
    private final Duration timeout;

    Admitted(Job<T> job, int places, long deadline, Duration timeout) {
      this.job = job;
      this.places = places;
      this.deadline = deadline;
      this.timeout = timeout;
    }

    @Override
    public void run() {
      if (closing.isDone()) {
        window.release(places);
        job.refuse(closing.join());
        return;
      }
      unfinished++;
      Loop.Timer timer = loop.at(deadline, this::expire);
      job.onDone =
          () -> {
            timer.cancel();
            if (--unfinished == 0 && closing.isDone()) {
              loop.execute(onIdle);
            }
          };
      job.start(() -> window.release(places));
    }

    private void expire() {
      abandon(
          new PindownException(
              Reason.TIMEOUT, "It was not done within " + timeout.toMillis() + " ms."));
    }

    void abandon(PindownException cause) {
      if (!job.done.isDone()) {
        job.abandon(cause);
      }
    }
  }
}
