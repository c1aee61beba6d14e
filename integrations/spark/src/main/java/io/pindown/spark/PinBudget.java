package io.pindown.spark;

/**
 * How an executor divides the memory that it may pin. Each use has a share of its own, so that none
 * can starve another.
 *
 * @param total the sum of the shares, which the domain enforces
 * @param receive for fetched blocks that wait for their task
 * @param transit for pieces on their way to unregistered memory
 * @param staging for copies of blocks that this executor serves
 */
record PinBudget(long total, long receive, long transit, long staging) {
  private static final long MIB = 1 << 20;
  private static final long SMALLEST = 4 * MIB;
  private static final long SMALLEST_DEFAULT = 256 * MIB;

  /** Divides a total, for tasks that together keep {@code inFlight} bytes of blocks. */
  static PinBudget of(long total, long inFlight) {
    if (total < SMALLEST) {
      throw new IllegalArgumentException("it must be at least 4m, and a bare number is in bytes.");
    }
    // The pool rounds a buffer up by at most a quarter.
    long receive = Math.clamp(inFlight + inFlight / 4, 2 * MIB, total / 2);
    long transit = Math.min(total / 16, 64 * MIB);
    return new PinBudget(total, receive, transit, total - receive - transit);
  }

  static PinBudget byDefault(long inFlight) {
    return of(Math.max(SMALLEST_DEFAULT, 2 * inFlight), inFlight);
  }

  /**
   * Returns the most bytes of one RDMA read. All executors agree on it: either they were given the
   * same total, or each has a default that is large enough for the longest.
   */
  int pieceLength() {
    return (int) Math.min(MIB, Long.highestOneBit(total / 32));
  }
}
