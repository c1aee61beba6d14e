package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Transfer;
import io.pindown.core.internal.connect.Waits;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** One operation of an endpoint, as its user sees it. */
final class PostedTransfer extends Outcome implements Transfer {
  private static final VarHandle DONE =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "done", VarHandle.class, PostedTransfer.class, boolean.class);

  final QueueEndpoint endpoint;

  /** Whether its post must wait for it; see {@link ConfinedMemory}. */
  boolean confined;

  /** Written after the outcome. */
  private volatile boolean done;

  /** Made by the first thread that sleeps for the transfer. The queue's lock guards it. */
  private @Nullable CountDownLatch latch;

  PostedTransfer(QueueEndpoint endpoint) {
    this.endpoint = endpoint;
  }

  @Override
  void complete(Operation operation, @Nullable PindownException why, boolean deferred) {
    super.complete(operation, why, deferred);
    DONE.setRelease(this, true);
    if (latch != null) {
      latch.countDown();
    }
  }

  @Override
  public boolean isDone() {
    if (!done) {
      endpoint.poll();
      if (!done) {
        return false;
      }
    }
    if (unfinished) {
      finish(endpoint.queue);
      unfinished = false;
    }
    return true;
  }

  @Override
  public long await(Duration timeout) {
    Objects.requireNonNull(timeout, "timeout");
    if (!isDone()) {
      awaitDone(
          timeout,
          "The transfer",
          "It goes on and its buffer is busy: wait again, or close the endpoint.");
    }
    return result();
  }

  /** Waits, whatever the outcome. If that fails, the message begins and ends with these words. */
  void awaitDone(Duration timeout, String subject, String remedy) {
    long nanos = Waits.nanos(timeout);
    long start = System.nanoTime();
    long waited = 0;
    try {
      for (; !isDone(); waited = System.nanoTime() - start) {
        if (waited < Math.min(nanos, Waits.SPIN_NANOS)) {
          Thread.onSpinWait();
        } else if (!sleep(nanos - waited)) {
          String state = "is not done after " + Waits.millis(timeout) + " ms";
          throw new PindownException(
              Reason.TIMEOUT, endpoint.explainWait(this, subject, state) + " " + remedy);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      String state = "was not done when the waiting thread was interrupted";
      throw new PindownException(
          Reason.INTERRUPTED, endpoint.explainWait(this, subject, state) + " " + remedy);
    }
  }

  /** Returns whether the transfer was done within this time. */
  boolean sleep(long nanos) throws InterruptedException {
    if (nanos <= 0) {
      return done;
    }
    CountDownLatch fresh = new CountDownLatch(1);
    CountDownLatch own = endpoint.queue.locked(() -> latch = latch == null ? fresh : latch);
    return done || endpoint.sleep(Objects.requireNonNull(own), nanos);
  }

  private long result() {
    if (failure != null) {
      // A new exception, to show the waiter's stack too.
      throw new PindownException(failure.reason(), String.valueOf(failure.getMessage()), failure);
    }
    return bytes;
  }

  @Override
  public long bytes() {
    if (!isDone()) {
      throw new PindownException(
          Reason.INVALID_STATE,
          endpoint.explainWait(this, "The transfer", "is not done yet") + " Await it first.");
    }
    return result();
  }

  @Override
  public OptionalInt immediate() {
    var _ = bytes();
    return hasImmediate ? OptionalInt.of(immediate) : OptionalInt.empty();
  }

  @Override
  public OptionalLong invalidatedKey() {
    var _ = bytes();
    return keyInvalidated();
  }

  @Override
  public CompletionStage<Long> completion() {
    CompletableFuture<Long> stage = new CompletableFuture<>();
    if (isDone()) {
      copyTo(stage);
    } else {
      QueueEndpoint.runAfter(() -> sleep(Long.MAX_VALUE) && isDone(), () -> copyTo(stage));
    }
    return stage;
  }

  private void copyTo(CompletableFuture<Long> stage) {
    if (failure != null) {
      stage.completeExceptionally(failure);
    } else {
      stage.complete(bytes);
    }
  }
}
