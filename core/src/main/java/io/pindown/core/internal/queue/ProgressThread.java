package io.pindown.core.internal.queue;

import io.pindown.core.internal.call.Housekeeping;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.EventSource;
import java.util.IdentityHashMap;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The daemon thread that waits in one {@link EventSource} and serves its queues. One more serves
 * all queues that have no source. A thread lives while somebody uses it. It deregisters nothing,
 * and survives whatever is thrown: were it to end, every transfer of the device would hang.
 */
public final class ProgressThread {
  private static final long MILLISECOND = 1_000_000;

  private static final IdentityHashMap<@Nullable EventSource, ProgressThread> THREADS =
      new IdentityHashMap<>();

  private final @Nullable EventSource source;
  private final Thread thread;

  /** Held while the thread is in the source, so that the last user can wait until it has left. */
  private final Object inSource = new Object();

  /** The queues by the time of their next visit. Only the thread uses it. */
  private final TreeSet<QueueProgress> timers =
      new TreeSet<>((a, b) ->
          a.nextVisit != b.nextVisit
              ? Long.signum(a.nextVisit - b.nextVisit)
              : Long.compare(a.serial, b.serial));

  // The queues that have asked for a visit, linked through themselves, under this object's monitor.
  private @Nullable QueueProgress firstScheduled;
  private @Nullable QueueProgress lastScheduled;
  private volatile int scheduledCount;

  /** Guarded by {@link #THREADS}. */
  private int users;

  private volatile boolean stopped;

  private ProgressThread(String device, @Nullable EventSource source) {
    this.source = source;
    String name = source == null ? "pindown-progress" : "pindown-progress-" + device;
    thread = Housekeeping.threads(name).unstarted(this::run);
  }

  /** Returns the thread of a source, started if need be. Each call needs one {@link #release}. */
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

  /** Ends one use. After the last, the thread has left the source for good. */
  public void release() {
    synchronized (THREADS) {
      if (users > 1) {
        users--;
        return;
      }
      stopped = true;
      THREADS.remove(source, this);
      wakeUp();
      // Still under the outer lock, so that no successor enters the source beside this thread.
      synchronized (inSource) {
        users = 0;
      }
    }
  }

  /** Asks for a visit. It allocates nothing, and any thread may call it under any lock. */
  void schedule(QueueProgress queue) {
    synchronized (this) {
      if (!queue.scheduled) {
        queue.scheduled = true;
        if (lastScheduled == null) {
          firstScheduled = queue;
        } else {
          lastScheduled.nextScheduled = queue;
        }
        lastScheduled = queue;
        scheduledCount++;
      }
    }
    if (!stopped && !Thread.currentThread().equals(thread)) {
      wakeUp();
    }
  }

  private synchronized QueueProgress nextScheduled() {
    QueueProgress queue = Objects.requireNonNull(firstScheduled);
    firstScheduled = queue.nextScheduled;
    if (firstScheduled == null) {
      lastScheduled = null;
    }
    queue.nextScheduled = null;
    queue.scheduled = false;
    scheduledCount--;
    return queue;
  }

  private void wakeUp() {
    if (source == null) {
      LockSupport.unpark(thread);
    } else {
      source.wakeUp();
    }
  }

  private void run() {
    Throwable failure = null;
    while (!stopped) {
      // The handler only notes the failure: on a full heap even the loading of a class throws.
      try {
        if (failure != null) {
          LockSupport.parkNanos(20 * MILLISECOND);
          Telemetry.cannot("make progress on transfers for now", failure);
          failure = null;
        } else {
          sleep();
        }
        serve(System.nanoTime());
      } catch (Throwable e) {
        failure = e;
      }
    }
  }

  private void sleep() {
    long nanos = Long.MAX_VALUE;
    if (scheduledCount > 0) {
      nanos = 0;
    } else if (!timers.isEmpty()) {
      nanos = Math.max(0, timers.first().nextVisit - System.nanoTime());
    }
    // An interrupt would keep this thread from ever sleeping.
    var _ = Thread.interrupted();
    if (source == null) {
      LockSupport.parkNanos(this, nanos);
      return;
    }
    synchronized (inSource) {
      if (!stopped) {
        source.await(Math.clamp(Math.ceilDiv(nanos, MILLISECOND), 0, Integer.MAX_VALUE));
      }
    }
  }

  /** Visits each queue at most once, so that the source is never neglected. */
  private void serve(long now) {
    while (!timers.isEmpty() && now - timers.first().nextVisit >= 0) {
      schedule(timers.first());
      timers.removeFirst();
    }
    for (int left = scheduledCount; left > 0; left--) {
      QueueProgress queue = nextScheduled();
      try {
        visit(queue, now);
      } catch (Throwable e) {
        queue.requestVisit();
        throw e;
      }
    }
  }

  private void visit(QueueProgress queue, long now) {
    long delay = queue.visit(now);
    if (delay == 0) {
      schedule(queue);
      return;
    }
    timers.remove(queue);
    if (delay != QueueProgress.STOPPED) {
      // Late by up to a sixteenth, so that the visits of many queues share a wake-up.
      queue.nextVisit = (now + delay) | (Long.highestOneBit(delay / 16 + 1) - 1);
      timers.add(queue);
    }
  }
}
