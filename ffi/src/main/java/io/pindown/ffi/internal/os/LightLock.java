package io.pindown.ffi.internal.os;

import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/**
 * A reentrant lock that takes one atomic instruction, where a monitor takes two. Nobody is woken at
 * the unlock: one waiter naps and looks again, and the others queue behind it.
 *
 * <p>A section that throws must release the lock with no call, since the stack may be full:
 *
 * {@snippet :
 * long outer = lock.lock();
 * try {
 *   work();
 *   lock.unlock(outer);
 * } catch (Throwable e) {
 *   lock.holder = outer;
 *   throw e;
 * }
 * }
 */
public final class LightLock {
  private static final long FREE = 0;
  private static final int SPINS = 200;
  private static final VarHandle HOLDER =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "holder", VarHandle.class, LightLock.class, long.class);

  /** The id of the thread that has the lock, or 0. */
  public volatile long holder;

  /** Creates a lock that is free. */
  public LightLock() {}

  /** Takes the lock, and returns what {@link #holder} is to be afterwards. */
  public long lock() {
    long self = Thread.currentThread().threadId();
    long found = (long) HOLDER.compareAndExchange(this, FREE, self);
    if (found == FREE || found == self) {
      return found;
    }
    lockContended(self);
    return FREE;
  }

  /** Releases the lock, given what {@link #lock} returned. */
  public void unlock(long outer) {
    HOLDER.setRelease(this, outer);
  }

  private synchronized void lockContended(long self) {
    for (long tries = 0; holder != FREE || !HOLDER.compareAndSet(this, FREE, self); tries++) {
      if (tries < SPINS) {
        Thread.onSpinWait();
      } else {
        LockSupport.parkNanos(1);
      }
    }
  }
}
