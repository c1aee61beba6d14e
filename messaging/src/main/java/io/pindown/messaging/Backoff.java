package io.pindown.messaging;

import java.util.concurrent.ThreadLocalRandom;

/** When to connect again: at once, and then after waits that double from 10 ms to a second. */
final class Backoff {
  static final long LONGEST_NANOS = 1_000_000_000;
  private static final long SHORTEST_NANOS = 10_000_000;

  private long nanos;

  /** Returns the time of the next attempt. It is partly random, so that clients spread out. */
  long next() {
    long wait = nanos / 2 + ThreadLocalRandom.current().nextLong(nanos / 2 + 1);
    nanos = Math.clamp(2 * nanos, SHORTEST_NANOS, LONGEST_NANOS);
    return System.nanoTime() + wait;
  }

  void reset() {
    nanos = 0;
  }
}
