package io.pindown.core.internal.diagnosis;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.IoUringException;
import io.pindown.spi.ErrnoException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A call whose failure is to be explained. The operation follows "Cannot". */
record FailedCall(String operation, ErrnoException cause) {
  /** Returns the failure for the user, with its cause and remedy in words. */
  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  PindownException because(Reason reason, String format, @Nullable Object... values) {
    String message = "Cannot " + operation + ": " + format.formatted(values);
    return new PindownException(reason, message, cause);
  }

  /** Returns a failure that only repeats the error number, and adds a remedy. */
  PindownException remedy(Reason reason, String remedy) {
    return because(reason, "%s. %s", cause.getMessage(), remedy);
  }

  boolean isIoUring() {
    return cause instanceof IoUringException;
  }

  /** Runs checks, and returns what the first to find the cause has thrown, or else the fallback. */
  static PindownException firstCause(Runnable checks, Supplier<PindownException> fallback) {
    try {
      checks.run();
      return fallback.get();
    } catch (PindownException found) {
      return found;
    }
  }
}
