package io.pindown.core.internal.region;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The revocations of the whole process that a lasting shortage of heap cut short. Nobody else may
 * know of such a registration, if it was being undone. The next registration, and the next close of
 * an arena or a domain, finish them. They are linked through themselves, so adding needs no heap.
 */
final class UnfinishedRevocations {
  private static final AtomicReference<@Nullable Registration> NEWEST = new AtomicReference<>();

  static {
    // The first compareAndSet of a process links its call site, which needs heap.
    NEWEST.compareAndSet(null, null);
  }

  private UnfinishedRevocations() {}

  /** Adds a registration that has never been added. */
  static void add(Registration registration) {
    do {
      registration.olderUnfinished = NEWEST.get();
    } while (!NEWEST.compareAndSet(registration.olderUnfinished, registration));
  }

  /** Tries each again, and returns the newest that is still listed. Usually there is none. */
  static @Nullable Registration retry() {
    // None is taken out before it is finished, so that every caller waits for all of them.
    for (Registration each = NEWEST.get(); each != null; each = each.olderUnfinished) {
      if (each.unfinished) {
        each.revoke();
      }
    }
    Registration newest = NEWEST.get();
    while (newest != null && !newest.unfinished) {
      NEWEST.compareAndSet(newest, newest.olderUnfinished);
      newest = NEWEST.get();
    }
    return newest;
  }
}
