package io.pindown.cli.internal.ping;

import java.util.Arrays;

/**
 * The times of operations that ran one at a time, in nanoseconds. Percentiles are by nearest rank.
 */
record Latency(int samples, long min, long p50, long p90, long p99, long p999, long max) {
  /** Summarises at least one time, and sorts the array. */
  static Latency of(long[] nanos) {
    Arrays.sort(nanos);
    return new Latency(
        nanos.length,
        nanos[0],
        permille(nanos, 500),
        permille(nanos, 900),
        permille(nanos, 990),
        permille(nanos, 999),
        nanos[nanos.length - 1]);
  }

  private static long permille(long[] sorted, long rank) {
    return sorted[(int) Math.ceilDiv(rank * sorted.length, 1000) - 1];
  }
}
