package io.pindown.cli.internal.ping;

import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import java.time.Duration;
import java.util.function.Consumer;

/** How both sides of {@code ping} wait for completions. */
final class Polling {
  /**
   * Waking from a sleep takes longer than a fast fabric's round trip, so a poll spins first. It
   * spins only briefly, because on a busy machine it may keep the peer from running.
   */
  private static final long SPIN_NANOS = 200_000;

  private static final int BATCH = 32;

  private Polling() {}

  /** Handles some completions, and returns false if none came in time. */
  static boolean poll(WorkQueue queue, Consumer<WorkCompletion> handler, Duration timeout) {
    long start = System.nanoTime();
    do {
      if (queue.poll(handler, BATCH) > 0) {
        return true;
      }
      Thread.onSpinWait();
    } while (System.nanoTime() - start < SPIN_NANOS);
    return queue.poll(handler, BATCH, timeout) > 0;
  }
}
