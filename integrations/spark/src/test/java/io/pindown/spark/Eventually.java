package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for what other threads or processes do. */
final class Eventually {
  /** Long enough for a loaded machine. */
  static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("pindown.test.patience", 120));

  private Eventually() {}

  static void until(BooleanSupplier condition) {
    passes(() -> assertThat(condition.getAsBoolean()).isTrue());
  }

  static void passes(Runnable assertions) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (true) {
      try {
        assertions.run();
        return;
      } catch (AssertionError e) {
        if (System.nanoTime() - deadline > 0) {
          throw e;
        }
        LockSupport.parkNanos(20_000_000);
      }
    }
  }
}
