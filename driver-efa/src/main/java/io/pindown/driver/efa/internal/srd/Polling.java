package io.pindown.driver.efa.internal.srd;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for the adapter, whose answers take microseconds. */
final class Polling {
  private static final long NAP_NANOS = 200_000;
  private static final int SPINS = 1_000;

  private Polling() {}

  /** Polls until a condition holds. The limit counts naps, so a pause does not use it up. */
  static boolean until(BooleanSupplier condition, Duration limit, Runnable poll) {
    long rounds = SPINS + limit.toNanos() / NAP_NANOS;
    for (long round = 0; round < rounds && !condition.getAsBoolean(); round++) {
      if (round >= SPINS) {
        LockSupport.parkNanos(NAP_NANOS);
      }
      poll.run();
    }
    return condition.getAsBoolean();
  }
}
