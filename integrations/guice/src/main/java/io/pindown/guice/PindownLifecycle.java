package io.pindown.guice;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Closes what the {@link PindownModule}s of one injector have opened, since Guice closes nothing.
 * The application gets it from the injector and closes it, from any thread. If a singleton fails
 * while the injector is being created, it closes by itself.
 */
public final class PindownLifecycle implements AutoCloseable {
  /** Newest first. Each thing is opened after its owner, so this is also the order to close in. */
  private final Deque<Runnable> closers = new ArrayDeque<>();

  private boolean closed;

  PindownLifecycle() {}

  synchronized <T> T open(Supplier<T> opener, Consumer<T> closer) {
    if (closed) {
      throw new PindownException(
          Reason.CLOSED, "Cannot open anything more: this injector's PindownLifecycle is closed.");
    }
    T opened = opener.get();
    try {
      closers.push(() -> closer.accept(opened));
    } catch (Throwable e) {
      closer.accept(opened);
      throw e;
    }
    return opened;
  }

  /**
   * Closes pools and caches, then their domain, then its device. It opens nothing that was never
   * injected. If one fails to close, the rest are still closed and the first failure is thrown.
   */
  @Override
  public synchronized void close() {
    closed = true;
    while (!closers.isEmpty()) {
      try {
        closers.pop().run();
      } catch (Throwable first) {
        closeRest(first);
        throw first;
      }
    }
  }

  private void closeRest(Throwable first) {
    while (!closers.isEmpty()) {
      try {
        closers.pop().run();
      } catch (Throwable e) {
        // The JVM may throw one OutOfMemoryError object twice, and it cannot suppress itself.
        if (!e.equals(first)) {
          first.addSuppressed(e);
        }
      }
    }
  }
}
