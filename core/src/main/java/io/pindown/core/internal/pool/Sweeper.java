package io.pindown.core.internal.pool;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.pindown.core.internal.telemetry.Telemetry;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A pool's background thread. It releases idle slabs, and finishes a release that could not be
 * finished at once. It runs only while the pool has memory, and survives whatever a round throws.
 */
final class Sweeper {
  private static final long SHORTEST_PAUSE = MILLISECONDS.toNanos(10);
  private static final long LONGEST_RETRY_PAUSE = MILLISECONDS.toNanos(1000);

  /** What one round left to do. */
  enum Outcome {
    /** Nothing, so the thread ends. */
    DONE,
    /** Slabs are in use, and may become idle. */
    WATCH,
    /** A release is unfinished. */
    RETRY
  }

  /** The work. */
  interface Round {
    Outcome run();
  }

  private final Round round;
  private final long period;
  private @Nullable Thread thread;

  /** Whether there is new work, which the round that is running may have missed. */
  private boolean requested;

  Sweeper(long idleTimeoutNanos, Round round) {
    this.period = Math.max(idleTimeoutNanos / 4, SHORTEST_PAUSE);
    this.round = round;
  }

  /** Makes sure that at least one more round runs. */
  synchronized void ensureRunning() {
    requested = true;
    if (thread == null) {
      thread =
          Thread.ofVirtual()
              .name("pindown-pool-sweeper")
              .inheritInheritableThreadLocals(false)
              .start(this::run);
    }
  }

  /**
   * Has the next round start now, if the thread is running. A round cannot cut its own pause short.
   */
  synchronized void wake() {
    if (!Thread.currentThread().equals(thread)) {
      LockSupport.unpark(thread);
    }
  }

  private void run() {
    long pause = period;
    long retryPause = SHORTEST_PAUSE;
    while (true) {
      LockSupport.parkNanos(this, pause);
      synchronized (this) {
        requested = false;
      }
      Outcome outcome = runRound(retryPause == SHORTEST_PAUSE);
      synchronized (this) {
        if (outcome == Outcome.DONE && !requested) {
          thread = null;
          return;
        }
      }
      boolean retry = outcome == Outcome.RETRY;
      pause = retry ? retryPause : period;
      retryPause = retry ? Math.min(2 * retryPause, LONGEST_RETRY_PAUSE) : SHORTEST_PAUSE;
    }
  }

  private Outcome runRound(boolean logFailure) {
    try {
      return round.run();
    } catch (Throwable e) {
      if (logFailure) {
        Telemetry.cannot("give back a pool's memory, and will try again", e);
      }
      return Outcome.RETRY;
    }
  }
}
