package io.pindown.core.internal.queue;

import io.pindown.spi.EventSource;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one queue moving when no caller polls it. At all times the queue is either armed, so that
 * the driver signals its next completion, or on the progress thread's list of queues to look at
 * every few milliseconds. It is left unarmed while callers are polling it and nobody sleeps.
 */
final class QueueProgress {
  /** What the progress thread does with a queue after a visit. */
  enum Next {
    /** Nothing until the driver signals or the heartbeat is due. */
    WAIT,
    /** Look again at the next tick; callers are polling, so ticks may be rare. */
    STAND_BY,
    /** Look again at the next tick; the driver cannot signal. */
    TICK,
    /** Look again at once. */
    AGAIN,
    /** Forget the queue. */
    FORGET
  }

  private static final int QUICK_RETRIES = 50;
  private static final AtomicLong SERIALS = new AtomicLong();

  // The progress thread's bookkeeping. It links queues through these fields, so that it needs no
  // memory.
  final long serial = SERIALS.incrementAndGet();
  final AtomicBoolean scheduled = new AtomicBoolean();
  @Nullable QueueProgress nextScheduled;
  @Nullable QueueProgress nextTicking;
  boolean ticking;
  boolean timed;
  long timerDue;

  /** The shortest heartbeat of the connections, or 0. */
  volatile long heartbeatNanos;

  private final QueueEngine engine;
  private volatile @Nullable QueueOwner owner;
  private volatile @Nullable ProgressThread thread;
  private volatile boolean armed;
  private volatile boolean stopped;

  /** Whether the owner must be told of completions even if none is new, as after it threw. */
  private volatile boolean tellOwner;

  private int lockFailures;
  private long nextHeartbeat = System.nanoTime();

  QueueProgress(QueueEngine engine) {
    this.engine = engine;
  }

  void start(QueueOwner owner, @Nullable EventSource source) {
    this.owner = owner;
    thread = ProgressThread.acquire(engine.device, source);
    engine.lock();
    try {
      armAndAdvance();
    } finally {
      engine.unlock();
    }
  }

  synchronized void stop() {
    ProgressThread serving = thread;
    if (!stopped && serving != null) {
      stopped = true;
      serving.schedule(this);
      serving.release();
    }
  }

  /** The driver's signal. */
  void signalled() {
    armed = false;
    schedule();
  }

  void requestVisit() {
    tellOwner = true;
    schedule();
  }

  private void schedule() {
    ProgressThread serving = thread;
    if (serving != null) {
      serving.schedule(this);
    }
  }

  /**
   * Starts the heartbeat of a new connection, and has the owner told of what connecting brought.
   */
  void connected(long periodNanos) {
    boolean shorter = periodNanos > 0 && (heartbeatNanos == 0 || periodNanos < heartbeatNanos);
    if (shorter) {
      heartbeatNanos = periodNanos;
      nextHeartbeat = System.nanoTime();
    }
    if (shorter || engine.hasReady()) {
      schedule();
    }
  }

  /** Arms the queue on a caller's thread, and leaves anything further to the progress thread. */
  void armAndAdvance() {
    // Polled after arming, since what completed before that causes no signal.
    if (!armed) {
      boolean accepted = arm();
      if (engine.advance() || !accepted) {
        schedule();
      }
    }
  }

  private boolean arm() {
    // Set first, since the signal may come before the call returns.
    armed = true;
    boolean accepted = engine.arm();
    if (!accepted) {
      armed = false;
    }
    return accepted;
  }

  /** Returns when the next heartbeat is due, for the progress thread after a visit. */
  long nextHeartbeat() {
    return nextHeartbeat;
  }

  /**
   * Serves the queue on the progress thread. A tick leaves the polling to callers who are doing it.
   */
  Next visit(long now, boolean tick) {
    QueueOwner served = owner;
    if (stopped || served == null) {
      return Next.FORGET;
    }
    boolean beat = heartbeatNanos > 0 && now - nextHeartbeat >= 0;
    boolean standBy = engine.polled && !served.needsSignal();
    engine.polled = false;
    if (tick && standBy && !beat && !tellOwner) {
      return Next.STAND_BY;
    }
    if (!engine.tryLock()) {
      // The holder is nearly always about to let go, and somebody may be asleep until this visit.
      return served.needsSignal() && lockFailures++ < QUICK_RETRIES ? Next.AGAIN : Next.TICK;
    }
    lockFailures = 0;
    Next next;
    boolean arrived;
    try {
      if (beat) {
        nextHeartbeat = now + heartbeatNanos;
        engine.probeSilentPeers(now);
      }
      // Polled at each heartbeat too, since a device that has crashed signals nothing.
      if (engine.advance() && !standBy) {
        next = Next.AGAIN;
      } else if (standBy) {
        next = Next.STAND_BY;
      } else {
        boolean accepted = arm();
        next = engine.advance() ? Next.AGAIN : accepted ? Next.WAIT : Next.TICK;
      }
      arrived = engine.hasReady();
    } finally {
      engine.unlock();
    }
    if (arrived || tellOwner) {
      tellOwner = false;
      try {
        served.completionsArrived();
      } catch (Throwable e) {
        tellOwner = true;
        throw e;
      }
    }
    return next;
  }
}
