package io.pindown.guice;

import com.google.common.io.Closer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Closes what the {@link PindownModule}s of one injector have opened, since Guice closes nothing.
 * The application gets it from the injector and closes it, from any thread. If a singleton fails
 * while the injector is being created, it closes by itself.
 */
public final class PindownLifecycle implements AutoCloseable {
  /** It closes the newest first, and each thing is opened after its owner. */
  private final Closer closers = Closer.create();

  private boolean closed;

  PindownLifecycle() {}

  synchronized <T> T open(Supplier<T> opener, Consumer<T> closer) {
    if (closed) {
      throw new PindownException(
          Reason.CLOSED, "Cannot open anything more: this injector's PindownLifecycle is closed.");
    }
    T opened = opener.get();
    try {
      closers.register(() -> closer.accept(opened));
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
    try {
      closers.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
