package io.pindown.core.internal.connect;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** What every wait of the data path shares. */
public final class Waits {
  /**
   * How long a waiting thread polls before it sleeps. It covers a round trip even over TCP, while
   * sleeping and waking costs about as much. Longer would starve a peer that shares the processor.
   */
  public static final long SPIN_NANOS = 50_000;

  /** About 146 years: sums of it and a {@code nanoTime} difference cannot overflow. */
  private static final long LONGEST = Long.MAX_VALUE / 2;

  private Waits() {}

  /** Returns any duration in nanoseconds. A negative one is no wait at all. */
  public static long nanos(Duration timeout) {
    return timeout.isNegative()
        ? 0
        : timeout.toSeconds() >= LONGEST / 1_000_000_000 ? LONGEST : timeout.toNanos();
  }

  public static long millis(Duration timeout) {
    return TimeUnit.NANOSECONDS.toMillis(nanos(timeout));
  }
}
