package io.pindown.core.internal.call;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Lets many threads call a driver's object at once, and makes its close wait until all have
 * returned.
 */
public final class Gate {
  private static final int CLOSED = Integer.MIN_VALUE;

  /** The sign bit says closed; the other bits count the threads inside. */
  private final AtomicInteger state = new AtomicInteger();

  /** The threads that had no stack left to take themselves off the count; under the monitor. */
  private int stranded;

  /** Returns the result of the call, which a close waits for, or the other result once closed. */
  public <T> T pass(Supplier<T> call, Supplier<T> ifClosed) {
    int before;
    do {
      before = state.get();
      if (before < 0) {
        return ifClosed.get();
      }
    } while (!state.compareAndSet(before, before + 1));
    try {
      return call.get();
    } finally {
      try {
        state.decrementAndGet();
      } catch (StackOverflowError _) {
        // This takes no call, and so no stack.
        synchronized (this) {
          stranded++;
        }
      }
    }
  }

  /** Passes a call of the driver. If closed it throws, naming the owner, such as "the domain". */
  public <T> T call(String operation, String owner, Supplier<T> call) {
    return pass(
        () -> DriverFailures.call(operation, call),
        () -> {
          throw new PindownException(
              Reason.CLOSED,
              "Cannot %s: %s is closed. Use an open one.".formatted(operation, owner));
        });
  }

  /** Returns whether {@link #close()} has begun. */
  public boolean isClosed() {
    return state.get() < 0;
  }

  /** Admits nobody more and waits for those inside. */
  public synchronized void close() {
    state.updateAndGet(value -> value | CLOSED);
    boolean interrupted = false;
    while (state.get() != CLOSED + stranded) {
      try {
        // Nobody notifies, since that could overflow the stack too.
        wait(1);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
