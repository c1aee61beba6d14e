package io.pindown.core.internal.region;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The registrations of the whole process whose revocation failed. The list keeps their memory
 * reachable, and lets later calls try again. It is linked through the registrations, so that adding
 * one works on a full heap.
 */
public final class FailedRevocations {
  private static volatile @Nullable Registration newest;

  private FailedRevocations() {}

  /** Adds a registration that has never been added. */
  static synchronized void add(Registration registration) {
    registration.olderFailed = newest;
    newest = registration;
  }

  /** Tries again each one whose cause may have passed. */
  public static void retryAll() {
    forEach(Registration::retryRevocation);
  }

  /** Runs an action on each, with no lock held, and then drops those that are gone. */
  static void forEach(Consumer<Registration> action) {
    if (newest != null) {
      for (Registration each = newest; each != null; each = each.olderFailed) {
        action.accept(each);
      }
      dropGone();
    }
  }

  private static synchronized void dropGone() {
    newest = skipGone(newest);
    for (Registration each = newest; each != null; each = each.olderFailed) {
      each.olderFailed = skipGone(each.olderFailed);
    }
  }

  private static @Nullable Registration skipGone(@Nullable Registration first) {
    Registration each = first;
    while (each != null && each.isGone()) {
      each = each.olderFailed;
    }
    return each;
  }
}
