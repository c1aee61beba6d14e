package io.pindown.core.internal.call;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.ErrnoException;
import java.util.function.Supplier;

/**
 * Wraps a driver's own exceptions, so that users see them only as the cause of a PindownException.
 */
public final class DriverFailures {
  private DriverFailures() {}

  /** Calls a driver; {@code operation} completes "Cannot ...". */
  public static <T> T call(String operation, Supplier<T> call) {
    try {
      return call.get();
    } catch (RuntimeException | LinkageError e) {
      throw wrap(operation, e);
    }
  }

  public static PindownException wrap(String operation, Throwable thrown) {
    if (thrown instanceof PindownException known) {
      return known;
    }
    String cause =
        thrown instanceof ErrnoException ? thrown.getMessage() : "the driver threw " + thrown;
    return new PindownException(
        Reason.DEVICE_ERROR,
        "Cannot %s: %s. Run 'pindown doctor', and see the kernel's log."
            .formatted(operation, cause),
        thrown);
  }

  /** Puts the operation in front of a driver's refusal. */
  public static PindownException inContext(String operation, PindownException refusal) {
    String why = String.valueOf(refusal.getMessage());
    // The sentence becomes a clause, so its first letter is lowered, unless it starts an acronym.
    String clause =
        why.matches("(?s)[A-Z][a-z ].*")
            ? Character.toLowerCase(why.charAt(0)) + why.substring(1)
            : why;
    return new PindownException(refusal.reason(), "Cannot " + operation + ": " + clause, refusal);
  }

  /** Closes an object once, and logs whatever it throws. */
  public static void closeQuietly(String operation, AutoCloseable object) {
    try {
      object.close();
    } catch (Throwable e) {
      Telemetry.cannot(operation, e);
    }
  }
}
