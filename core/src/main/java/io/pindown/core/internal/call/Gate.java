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

  /** Returns true if the caller is now inside and must {@link #leave()}. */
  public boolean enter() {
    if (state.getAndIncrement() < 0) {
      leave();
      return false;
    }
    return true;
  }

  /**
   * Enters, calls the driver and leaves. If closed it throws, naming the owner, such as "the
   * domain".
   */
  public <T> T call(String operation, String owner, Supplier<T> call) {
    if (!enter()) {
      throw new PindownException(
          Reason.CLOSED, "Cannot %s: %s is closed. Use an open one.".formatted(operation, owner));
    }
    try {
      return DriverFailures.call(operation, call);
    } finally {
      leave();
    }
  }

  /** Ends what {@link #enter()} began. */
  public void leave() {
    if (state.decrementAndGet() == CLOSED) {
      synchronized (this) {
        notifyAll();
      }
    }
  }

  /** Returns whether {@link #close()} has begun. */
  public boolean isClosed() {
    return state.get() < 0;
  }

  /** Admits nobody more and waits for those inside; true for the first caller. */
  public synchronized boolean close() {
    boolean first = state.getAndUpdate(value -> value | CLOSED) >= 0;
    boolean interrupted = false;
    while (state.get() != CLOSED) {
      try {
        wait();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return first;
  }
}
