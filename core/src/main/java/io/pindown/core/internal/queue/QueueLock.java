package io.pindown.core.internal.queue;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A reentrant lock that costs one atomic instruction when nobody contends; {@code ReentrantLock}
 * costs two. Unlocking has no fence, so it can miss a thread that has just begun to wait. That
 * thread therefore sleeps only briefly at a time. The engine extends it, which saves a load before
 * each atomic instruction.
 */
public class QueueLock {
  private static final int SPINS = 200;
  private static final long NAP_NANOS = 200_000;
  private static final VarHandle OWNER;

  static {
    try {
      OWNER = MethodHandles.lookup().findVarHandle(QueueLock.class, "owner", long.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  /** The id of the thread that holds the lock, or 0. */
  private volatile long owner;

  private int reentries;

  /** The first of the waiting threads. The others wait for this object's monitor. */
  private volatile @Nullable Thread next;

  QueueLock() {}

  /** Takes the lock. */
  public final void lock() {
    if (!tryLock()) {
      lockContended();
    }
  }

  /**
   * Takes the lock if it is free. It gives way to a waiting thread, or a thread that polls in a
   * loop would starve that one.
   */
  public final boolean tryLock() {
    return next == null && OWNER.compareAndSet(this, 0L, Thread.currentThread().threadId());
  }

  private void lockContended() {
    Thread self = Thread.currentThread();
    if (owner == self.threadId()) {
      reentries++;
      return;
    }
    boolean interrupted = false;
    synchronized (this) {
      next = self;
      try {
        for (int tries = 0; owner != 0 || !OWNER.compareAndSet(this, 0L, self.threadId()); ) {
          if (tries < SPINS) {
            tries++;
            Thread.onSpinWait();
          } else {
            LockSupport.parkNanos(this, NAP_NANOS);
            interrupted |= Thread.interrupted();
          }
        }
      } finally {
        next = null;
      }
    }
    if (interrupted) {
      self.interrupt();
    }
  }

  /** Lets the lock go. */
  public final void unlock() {
    if (reentries > 0) {
      reentries--;
      return;
    }
    OWNER.setRelease(this, 0L);
    Thread waiter = next;
    if (waiter != null) {
      LockSupport.unpark(waiter);
    }
  }
}
