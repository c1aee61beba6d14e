package io.pindown.core.internal.queue;

import io.pindown.core.internal.connect.Waits;
import io.pindown.spi.EventSource;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one queue moving when no caller polls it. At all times the queue is either armed, so that
 * the driver signals its next completion, or visited by the progress thread every few milliseconds.
 * It is left unarmed while callers are polling it and nobody sleeps.
 */
final class QueueProgress {
  /** The result of a visit to a queue that is closed. */
  static final long STOPPED = -1;

  /** Durations are cut to this, so that sums of {@code nanoTime} values cannot overflow. */
  private static final long LONGEST = TimeUnit.DAYS.toNanos(365);

  /** The time between visits where the driver cannot signal, or the lock was taken. */
  private static final long TICK = 1_000_000;

  /** Visits slow down to this while callers poll, since each takes a core from one of them. */
  private static final long SLOWEST_TICK = 4 * TICK;

  private static final int QUICK_RETRIES = 50;
  private static final AtomicLong SERIALS = new AtomicLong();

  // The progress thread's bookkeeping.
  final long serial = SERIALS.incrementAndGet();
  boolean scheduled;
  @Nullable QueueProgress nextScheduled;
  long nextVisit;

  private final Queue queue;
  private volatile @Nullable ProgressThread thread;
  private volatile boolean armed;

  /** Whether the next visit must not leave the work to callers. */
  private volatile boolean requested;

  /** When a heartbeat or a deadline of some connection is next due. */
  private volatile long timersDue = System.nanoTime() + LONGEST;

  private long standByTick = TICK;
  private int lockFailures;

  QueueProgress(Queue queue) {
    this.queue = queue;
  }

  static long nanos(Duration duration) {
    return Math.min(Waits.nanos(duration), LONGEST);
  }

  void start(@Nullable EventSource source) {
    thread = ProgressThread.acquire(queue.device, source);
  }

  synchronized void stop() {
    ProgressThread serving = thread;
    if (serving != null) {
      serving.schedule(this);
      serving.release();
      thread = null;
    }
  }

  /** Takes the driver's signal. */
  void signalled() {
    armed = false;
    requestVisit();
  }

  /** Has the progress thread visit soon, and tell the owner. It needs no lock and no memory. */
  void requestVisit() {
    requested = true;
    ProgressThread serving = thread;
    if (serving != null) {
      serving.schedule(this);
    }
  }

  /** Has the connections' timers run at this time or before. The caller holds the lock. */
  void runTimersAt(long time) {
    if (time - timersDue < 0) {
      timersDue = time;
      requestVisit();
    }
  }

  /** Arms the queue for a caller that is about to sleep, under the lock. */
  void arm() {
    if (!armed && armAndAdvance() < LONGEST) {
      requestVisit();
    }
  }

  /** Returns how soon the queue needs another visit. */
  private long armAndAdvance() {
    // Set first, since the signal may come before the call returns.
    armed = true;
    boolean accepted = queue.arm();
    if (!accepted) {
      armed = false;
    }
    // What completed before the arming causes no signal.
    return queue.advance() ? 0 : accepted ? LONGEST : TICK;
  }

  /** Serves the queue on the progress thread, and returns the nanoseconds until the next visit. */
  long visit(long now) {
    if (queue.isClosed()) {
      return STOPPED;
    }
    boolean standBy = queue.polled && !queue.owner.hasSleepers();
    queue.polled = false;
    standByTick = standBy ? Math.min(2 * standByTick, SLOWEST_TICK) : TICK / 2;
    if (standBy && !requested && timersDue - now > 0) {
      return standByTick;
    }
    if (queue.isLocked()) {
      // A busy queue must hold up no other. The holder is nearly always about to unlock.
      return queue.owner.hasSleepers() && lockFailures++ < QUICK_RETRIES ? 0 : TICK;
    }
    lockFailures = 0;
    requested = false;
    long delay = queue.locked(() -> serve(now, standBy));
    if (queue.hasReady()) {
      queue.owner.completionsArrived();
    }
    return Math.clamp(timersDue - now, 0, delay);
  }

  private long serve(long now, boolean standBy) {
    if (now - timersDue >= 0) {
      timersDue = now + LONGEST;
      for (QueueConnection connection : queue.connections.all()) {
        if (connection != null) {
          connection.runTimers(now);
        }
      }
    }
    // Polled at each heartbeat too, since a device that has crashed signals nothing.
    boolean found = queue.advance();
    return standBy ? standByTick : found ? 0 : armAndAdvance();
  }
}
