package io.pindown.driver.efa.internal.srd;

import java.util.function.BooleanSupplier;

/** Waits for the adapter, whose answers take microseconds. */
final class Polling {
  private static final int SPINS = 1_000;

  private Polling() {}

  /**
   * Polls until a condition holds, and releases a monitor during its naps. The limit counts naps,
   * so neither a pause nor an interrupt uses it up.
   */
  static boolean until(BooleanSupplier condition, long millis, Runnable poll, Object monitor) {
    boolean interrupted = false;
    try {
      for (long round = -SPINS; round < millis && !condition.getAsBoolean(); round++) {
        if (round >= 0) {
          synchronized (monitor) {
            try {
              monitor.wait(1);
            } catch (InterruptedException _) {
              interrupted = true;
            }
          }
        }
        poll.run();
      }
      return condition.getAsBoolean();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
