package io.pindown.core.internal.diagnosis;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.spi.ErrnoException;

/** Explains why a driver could not open a device, or create a domain, a queue or a connection. */
public final class CreationFailures {
  private CreationFailures() {}

  /** Returns the failure to open a device. */
  public static PindownException explainOpen(String device, boolean hardware, Throwable thrown) {
    return explain("open " + device, device, hardware, true, thrown);
  }

  /** Returns the failure of an open device's call; {@code operation} follows "Cannot". */
  public static PindownException explain(
      String operation, String device, boolean hardware, Throwable thrown) {
    return explain(operation, device, hardware, false, thrown);
  }

  private static PindownException explain(
      String operation, String device, boolean hardware, boolean opening, Throwable thrown) {
    Throwable cause = thrown instanceof PindownException ? thrown.getCause() : thrown;
    if (hardware && cause instanceof ErrnoException e && e.errno() == ErrnoException.EAGAIN) {
      return ProcessLimits.cgroup(device, opening, e).failure(operation, e);
    }
    if (thrown instanceof ErrnoException e && e.errno() == ErrnoException.ENOMEM) {
      String text =
          e.getMessage()
              + ". Close other endpoints or domains, ask for shorter queues, or raise the memlock"
              + " limit (ulimit -l), which queues count against too.";
      return new Explanation(Reason.OUT_OF_MEMORY, text).failure(operation, e);
    }
    return DriverFailures.wrap(operation, thrown);
  }
}
