package io.pindown.core.internal.queue;

import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A queue's lock, which also applies the rule for an {@link Error}. {@code ReentrantLock} costs a
 * second atomic instruction, and stays locked if the stack overflows in it.
 *
 * <p>A thread that leaves a locked section by throwing <em>abandons</em> the lock. That takes two
 * writes of fields and no call, so it works with no stack and no heap left. If it threw an Error,
 * the next thread to take the lock first calls {@link #recover}. Every locked section therefore has
 * the form of {@link #locked(Supplier)}; the hot paths repeat it, to do without a lambda.
 */
@SuppressWarnings("ReferenceEquality")
abstract class QueueLock {
  static final long ABANDONED = -1;

  private static final long FREE = 0;
  private static final int SPINS = 200;

  /** Unlocking has no fence and can miss a new waiter, so a waiter sleeps only this long. */
  private static final long NAP_NANOS = 200_000;

  /**
   * Each further nap is longer, up to this many times. Otherwise hundreds of waiting handshakes
   * would use every processor just by waking, and leave none for the holder.
   */
  private static final int LONGEST_NAP = 100;

  private static final VarHandle HOLDER =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "holder", VarHandle.class, QueueLock.class, long.class);

  /** The id of the thread that holds the lock, {@link #FREE} or {@link #ABANDONED}. */
  volatile long holder;

  /** What the thread that abandoned the lock threw. */
  @Nullable Throwable thrown;

  /** One waiting thread. Others delay for it, or a thread that polls in a loop would starve it. */
  volatile @Nullable Thread waiter;

  /** Makes the state sound after an Error in the middle of a change. It may be repeated. */
  abstract void recover(Error error);

  /** Runs outside the lock, after this thread has thrown in a locked section. */
  abstract void afterThrow(Throwable cause);

  /** Runs an action under the lock, which this thread may hold already. */
  final <T extends @Nullable Object> T locked(Supplier<T> action) {
    long self = Thread.currentThread().threadId();
    if (holder == self) {
      return action.get();
    }
    try {
      lock(self);
      T result = action.get();
      unlock();
      return result;
    } catch (Throwable e) {
      if (holder == self) {
        thrown = e;
        holder = ABANDONED;
      }
      afterThrow(e);
      throw e;
    }
  }

  final void lock(long self) {
    if (waiter != null || !HOLDER.compareAndSet(this, FREE, self)) {
      lockContended(self);
    }
  }

  private void lockContended(long self) {
    Thread current = Thread.currentThread();
    boolean interrupted = false;
    try {
      for (int tries = 0; !tryLock(self, current, tries); tries++) {
        if (tries < SPINS) {
          if (waiter == null) {
            waiter = current;
          }
          Thread.onSpinWait();
        } else {
          waiter = current;
          LockSupport.parkNanos(this, NAP_NANOS * Math.min(1 + tries - SPINS, LONGEST_NAP));
          interrupted |= Thread.interrupted();
        }
      }
    } finally {
      if (waiter == current) {
        waiter = null;
      }
    }
    if (interrupted) {
      current.interrupt();
    }
    if (thrown instanceof Error error) {
      recover(error);
    }
    thrown = null;
  }

  /** The delay for the waiter is bounded, since that may be a virtual thread with no carrier. */
  private boolean tryLock(long self, Thread current, int tries) {
    long state = holder;
    Thread first = waiter;
    return state <= FREE
        && (first == null || first == current || tries >= SPINS)
        && HOLDER.compareAndSet(this, state, self);
  }

  final void unlock() {
    HOLDER.setRelease(this, FREE);
    Thread first = waiter;
    if (first != null) {
      LockSupport.unpark(first);
    }
  }

  final boolean isLocked() {
    return holder > FREE;
  }

  /** Releases the lock for a moment, inside a locked section. */
  final void pause() {
    unlock();
    LockSupport.parkNanos(NAP_NANOS);
    lock(Thread.currentThread().threadId());
  }
}
