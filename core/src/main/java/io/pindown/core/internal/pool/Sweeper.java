package io.pindown.core.internal.pool;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.call.Housekeeping;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import org.jspecify.annotations.Nullable;

/**
 * Runs a pool's background work. All pools share one platform thread, which busy virtual threads
 * cannot starve. It ends when no pool has memory.
 */
final class Sweeper {
  private static final ScheduledThreadPoolExecutor THREAD =
      new ScheduledThreadPoolExecutor(1, Housekeeping.threads("pindown-pool-sweeper").factory());

  static {
    THREAD.setRemoveOnCancelPolicy(true);
    THREAD.setKeepAliveTime(1, SECONDS);
    THREAD.allowCoreThreadTimeOut(true);
  }

  private final Runnable sweep;
  private @Nullable ScheduledFuture<?> next;

  Sweeper(Runnable sweep) {
    this.sweep = sweep;
  }

  synchronized void runWithin(long nanos) {
    ScheduledFuture<?> planned = next;
    if (planned == null || planned.getDelay(NANOSECONDS) > nanos) {
      next = THREAD.schedule(this::run, nanos, NANOSECONDS);
      if (planned != null) {
        planned.cancel(false);
      }
    }
  }

  synchronized void cancel() {
    if (next != null) {
      next.cancel(false);
      next = null;
    }
  }

  private void run() {
    synchronized (this) {
      next = null;
    }
    Cleanup.run("give back a pool's memory", sweep, Runnable::run);
  }
}
