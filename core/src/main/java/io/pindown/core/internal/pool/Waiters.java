package io.pindown.core.internal.pool;

import java.util.Comparator;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads that wait for a buffer, by its size and then by arrival. Only the first is woken and
 * tries again, since where it finds no room the others would find none either. It wakes the next
 * when it leaves. So thousands of waiters cost a closing thread no more than one does.
 */
final class Waiters {
  record Waiter(Thread thread, long size, long arrival) {}

  private final TreeSet<Waiter> queue =
      new TreeSet<>(Comparator.comparingLong(Waiter::size).thenComparingLong(Waiter::arrival));

  private long arrivals;
  private volatile @Nullable Thread first;

  /** Adds the calling thread, which must {@link #leave}. */
  synchronized Waiter join(long size) {
    Waiter waiter = new Waiter(Thread.currentThread(), size, arrivals++);
    queue.add(waiter);
    first = queue.first().thread();
    return waiter;
  }

  synchronized void leave(Waiter waiter) {
    boolean wasFirst = isCallerFirst();
    queue.remove(waiter);
    if (wasFirst) {
      first = queue.isEmpty() ? null : queue.first().thread();
      wakeFirst();
    }
  }

  boolean any() {
    return first != null;
  }

  boolean isCallerFirst() {
    return Thread.currentThread().equals(first);
  }

  void wakeFirst() {
    LockSupport.unpark(first);
  }
}
