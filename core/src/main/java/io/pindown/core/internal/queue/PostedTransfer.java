package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Transfer;
import io.pindown.core.internal.connect.Waits;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.spi.Sizes;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** One operation of an endpoint, as its user sees it. */
final class PostedTransfer implements Transfer {
  private static final int IN_FLIGHT = 0;

  /** The outcome is set, but the regions may not have been released yet. */
  private static final int ENDED = 1;

  private static final int FINISHED = 2;

  /** The next of the transfers that one thread has ended and is about to finish. */
  @Nullable PostedTransfer next;

  private final Deliveries deliveries;
  private final Opcode opcode;
  private final long length;
  private volatile int state = IN_FLIGHT;

  // The outcome, written before the state is ENDED.
  private long bytes;
  private boolean hasImmediate;
  private int immediate;
  private @Nullable PindownException failure;

  // The regions that this was the last operation on. Only a list of regions needs the array.
  private @Nullable AbstractRegion region;
  private @Nullable AbstractRegion @Nullable [] otherRegions;

  /** Made by the first thread that sleeps for the transfer; guarded by this object's monitor. */
  private @Nullable CountDownLatch finished;

  PostedTransfer(Deliveries deliveries, Opcode opcode, long length) {
    this.deliveries = deliveries;
    this.opcode = opcode;
    this.length = length;
  }

  /**
   * Takes the outcome of its operation, under the engine's lock. If it throws, nothing has changed.
   */
  void end(Operation operation, @Nullable PindownException failure, RegionHolds holds) {
    @Nullable AbstractRegion[] others =
        operation.tags() > 1 ? new AbstractRegion[operation.tags() - 1] : null;
    region = operation.tags() > 0 ? holds.giveUp(operation.tag(0)) : null;
    for (int index = 0; others != null && index < others.length; index++) {
      others[index] = holds.giveUp(operation.tag(index + 1));
    }
    otherRegions = others;
    this.failure = failure;
    bytes = operation.bytes();
    hasImmediate = operation.receivedImmediate();
    immediate = operation.immediate();
    if (region != null || others != null) {
      deliveries.releaseDue();
    }
    state = ENDED;
  }

  /** Returns whether {@link #finish} is likely to be slow. */
  boolean mayDeregister() {
    AbstractRegion first = region;
    @Nullable AbstractRegion[] others = otherRegions;
    boolean slow = first != null && first.releaseMayDeregister();
    for (int index = 0; others != null && index < others.length; index++) {
      AbstractRegion other = others[index];
      slow |= other != null && other.releaseMayDeregister();
    }
    return slow;
  }

  /**
   * Releases the regions of an ended transfer and wakes its waiters. A second caller waits for the
   * first.
   */
  synchronized void finish() {
    AbstractRegion first = region;
    @Nullable AbstractRegion[] others = otherRegions;
    region = null;
    otherRegions = null;
    if (first != null) {
      RegionHolds.release(first);
    }
    for (int index = 0; others != null && index < others.length; index++) {
      AbstractRegion other = others[index];
      if (other != null) {
        RegionHolds.release(other);
      }
    }
    if (first != null || others != null) {
      deliveries.released();
    }
    state = FINISHED;
    if (finished != null) {
      finished.countDown();
    }
  }

  @Override
  public boolean isDone() {
    if (state == IN_FLIGHT) {
      deliveries.poll();
    }
    if (state == ENDED) {
      finish();
    }
    return state == FINISHED;
  }

  @Override
  public long await(Duration timeout) {
    long nanos = Waits.nanos(timeout);
    try {
      if (!isDone() && !spinThenSleep(nanos)) {
        throw unfinished(Reason.TIMEOUT, "is not done after " + Waits.millis(timeout) + " ms");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw unfinished(Reason.INTERRUPTED, "was not done when the waiting thread was interrupted");
    }
    return result();
  }

  private boolean spinThenSleep(long nanos) throws InterruptedException {
    long start = System.nanoTime();
    long waited = 0;
    for (; waited < Math.min(nanos, Waits.SPIN_NANOS); waited = System.nanoTime() - start) {
      Thread.onSpinWait();
      if (isDone()) {
        return true;
      }
    }
    return waited < nanos && sleep(nanos - waited);
  }

  private boolean sleep(long nanos) throws InterruptedException {
    CountDownLatch latch;
    synchronized (this) {
      if (state == FINISHED) {
        return true;
      }
      if (finished == null) {
        finished = new CountDownLatch(1);
      }
      latch = finished;
    }
    return deliveries.sleep(latch, nanos);
  }

  private long result() {
    if (failure != null) {
      // A new exception, to show the waiter's stack and not only that of the thread that found the
      // failure.
      throw new PindownException(failure.reason(), String.valueOf(failure.getMessage()), failure);
    }
    return bytes;
  }

  private PindownException unfinished(Reason reason, String state) {
    String hint =
        switch (opcode) {
          case SEND -> " A send waits for the peer's receive.";
          case RECEIVE -> " A receive waits for the peer's send.";
          default -> "";
        };
    return new PindownException(
        reason,
        "The transfer (%s %s) %s %s.%s It goes on and its buffer is busy: wait again, or close the endpoint."
            .formatted(
                Operation.verb(opcode), Sizes.format(length), deliveries.where(), state, hint));
  }

  @Override
  public long bytes() {
    if (!isDone()) {
      throw unfinished(Reason.INVALID_STATE, "is not done yet");
    }
    return result();
  }

  @Override
  public OptionalInt immediate() {
    var _ = bytes();
    return hasImmediate ? OptionalInt.of(immediate) : OptionalInt.empty();
  }

  @Override
  public CompletionStage<Long> completion() {
    CompletableFuture<Long> stage = new CompletableFuture<>();
    if (isDone()) {
      copyTo(stage);
    } else {
      // Started now and not on completion, when there might be no memory for it and nobody to tell.
      Thread.startVirtualThread(() -> {
        Deliveries.untilTrue(() -> sleep(Long.MAX_VALUE));
        copyTo(stage);
      });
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
