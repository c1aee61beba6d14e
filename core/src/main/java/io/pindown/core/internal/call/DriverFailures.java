package io.pindown.core.internal.call;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.ErrnoException;
import java.util.function.Supplier;

/** Keeps a driver's own exceptions from reaching users as anything but a cause. */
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

  /** Returns what a driver threw as a {@link PindownException}. */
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

  /** Puts the operation in front of a driver's refusal, unless that names one itself. */
  public static PindownException inContext(String operation, PindownException refusal) {
    String why = String.valueOf(refusal.getMessage());
    if (why.startsWith("Cannot ")) {
      return refusal;
    }
    // A capital that only starts the sentence goes; that of a name such as MTT stays.
    String clause =
        why.matches("(?s)[A-Z][a-z ].*")
            ? Character.toLowerCase(why.charAt(0)) + why.substring(1)
            : why;
    return new PindownException(refusal.reason(), "Cannot " + operation + ": " + clause, refusal);
  }

  /** Runs a step of a close, which must go on whatever the driver does. */
  public static void quietly(String operation, Runnable step) {
    try {
      step.run();
    } catch (RuntimeException e) {
      Telemetry.cannot(operation, e);
    }
  }
}
