package io.pindown.core.internal.queue;

import io.pindown.core.internal.queue.QueueProgress.Next;
import io.pindown.spi.EventSource;
import java.util.IdentityHashMap;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The daemon thread that waits in one {@link EventSource} and serves its queues. One more serves
 * all queues that have no source. A thread lives while somebody uses it. It runs no user code and
 * deregisters nothing, and it survives whatever is thrown: were it to end, every transfer of the
 * device would hang.
 */
public final class ProgressThread {
  private static final long MILLISECOND = 1_000_000;

  /**
   * Ticks slow down to this while callers do all the polling, since each takes a core from one of
   * them.
   */
  private static final long SLOWEST_TICK = 4 * MILLISECOND;

  private static final IdentityHashMap<@Nullable EventSource, ProgressThread> THREADS =
      new IdentityHashMap<>();

  private final @Nullable EventSource source;
  private final Thread thread;

  /** The queues that have asked for a visit, linked through themselves. */
  private final AtomicReference<@Nullable QueueProgress> scheduled = new AtomicReference<>();

  /**
   * Held while the thread is in the source. The last user takes it to know that the thread has
   * left.
   */
  private final Object inSource = new Object();

  /** Guarded by {@link #THREADS}. */
  private int users;

  private volatile boolean stopped;

  // The thread's own.
  private final TreeSet<QueueProgress> heartbeats =
      new TreeSet<>((a, b) ->
          a.timerDue != b.timerDue
              ? Long.signum(a.timerDue - b.timerDue)
              : Long.compare(a.serial, b.serial));
  private @Nullable QueueProgress ticking;
  private long tickNanos = MILLISECOND;
  private long nextTick;

  private ProgressThread(String device, @Nullable EventSource source) {
    this.source = source;
    thread =
        new Worker(this::run, source == null ? "pindown-progress" : "pindown-progress-" + device);
  }

  private static final class Worker extends Thread {
    Worker(Runnable task, String name) {
      super(null, task, name, 0, false);
      setDaemon(true);
    }
  }

  /** Returns whether the calling thread is a progress thread. */
  public static boolean isCurrent() {
    return Thread.currentThread() instanceof Worker;
  }

  /**
   * Returns the thread of a source, started if need be. Call {@link #release} once for each call.
   */
  public static ProgressThread acquire(String device, @Nullable EventSource source) {
    synchronized (THREADS) {
      ProgressThread progress = THREADS.get(source);
      if (progress == null) {
        progress = new ProgressThread(device, source);
        try {
          THREADS.put(source, progress);
          progress.thread.start();
        } catch (Throwable e) {
          THREADS.remove(source);
          throw e;
        }
      }
      progress.users++;
      return progress;
    }
  }

  /** Gives up one use. After the last, the thread has left the source for good. */
  public void release() {
    synchronized (THREADS) {
      if (--users > 0) {
        return;
      }
      THREADS.remove(source);
      stopped = true;
      wakeUp();
      // Still under the outer lock, so that no successor enters the source beside this thread.
      synchronized (inSource) {
        scheduled.set(null);
      }
    }
  }

  /** Asks for a visit. It allocates nothing and takes no lock. */
  void schedule(QueueProgress queue) {
    if (stopped || !queue.scheduled.compareAndSet(false, true)) {
      return;
    }
    QueueProgress first;
    do {
      first = scheduled.get();
      queue.nextScheduled = first;
    } while (!scheduled.compareAndSet(first, queue));
    if (first == null && !Thread.currentThread().equals(thread)) {
      wakeUp();
    }
  }

  private void wakeUp() {
    if (source == null) {
      LockSupport.unpark(thread);
    } else {
      source.wakeUp();
    }
  }

  private void run() {
    while (!stopped) {
      try {
        sleep();
      } catch (Throwable e) {
        pauseAfter(e);
      }
      try {
        serve(System.nanoTime());
      } catch (Throwable e) {
        pauseAfter(e);
      }
    }
  }

  private static void pauseAfter(Throwable thrown) {
    QueueEngine.logFailure("Cannot make progress on transfers; trying again.", thrown);
    LockSupport.parkNanos(20 * MILLISECOND);
  }

  private void sleep() {
    long now = System.nanoTime();
    long nanos = Long.MAX_VALUE;
    if (scheduled.get() != null) {
      nanos = 0;
    } else if (ticking != null) {
      nanos = Math.max(0, nextTick - now);
    } else if (!heartbeats.isEmpty()) {
      // Late by up to a sixteenth, so that the heartbeats of many queues share a wake-up.
      QueueProgress first = heartbeats.first();
      nanos = Math.max(0, first.timerDue + first.heartbeatNanos / 16 - now);
    }
    // An interrupt means nothing to this thread, and would keep it from ever sleeping.
    var _ = Thread.interrupted();
    if (source == null) {
      LockSupport.parkNanos(this, nanos);
      return;
    }
    synchronized (inSource) {
      if (!stopped) {
        source.await(
            nanos == Long.MAX_VALUE
                ? -1
                : Math.clamp(Math.ceilDiv(nanos, MILLISECOND), 0, Integer.MAX_VALUE));
      }
    }
  }

  private void serve(long now) {
    for (QueueProgress queue = scheduled.getAndSet(null); queue != null; ) {
      QueueProgress next = queue.nextScheduled;
      queue.nextScheduled = null;
      queue.scheduled.set(false);
      visit(queue, now, false);
      queue = next;
    }
    if (ticking != null && now - nextTick >= 0) {
      QueueProgress queue = ticking;
      ticking = null;
      tickNanos = Math.min(2 * tickNanos, SLOWEST_TICK);
      while (queue != null) {
        QueueProgress next = queue.nextTicking;
        queue.nextTicking = null;
        queue.ticking = false;
        visit(queue, now, true);
        queue = next;
      }
      nextTick = now + tickNanos;
    }
    while (!heartbeats.isEmpty() && now - heartbeats.first().timerDue >= 0) {
      QueueProgress queue = heartbeats.first();
      untime(queue);
      visit(queue, now, false);
    }
  }

  private void visit(QueueProgress queue, long now, boolean tick) {
    try {
      Next next = queue.visit(now, tick);
      if (next == Next.FORGET) {
        untime(queue);
        return;
      }
      if (next == Next.AGAIN) {
        schedule(queue);
      } else if (next != Next.WAIT) {
        tick(queue, now, next == Next.TICK || !tick);
      }
      long due = queue.nextHeartbeat();
      // A heartbeat that is overdue could not get the lock, and the next tick makes up for it.
      if (queue.heartbeatNanos > 0 && due - now > 0 && !(queue.timed && queue.timerDue == due)) {
        untime(queue);
        queue.timerDue = due;
        queue.timed = heartbeats.add(queue);
      }
    } catch (Throwable e) {
      tick(queue, now, true);
      pauseAfter(e);
    }
  }

  private void untime(QueueProgress queue) {
    if (queue.timed) {
      queue.timed = false;
      heartbeats.remove(queue);
    }
  }

  private void tick(QueueProgress queue, long now, boolean soon) {
    if (soon && (tickNanos > MILLISECOND || ticking == null)) {
      tickNanos = MILLISECOND;
      nextTick = now + MILLISECOND;
    }
    if (!queue.ticking) {
      queue.ticking = true;
      queue.nextTicking = ticking;
      ticking = queue;
    }
  }
}
