package io.pindown.core.internal.region;

import io.pindown.PindownException.Reason;

/** Which failures are limits, that is, may pass once registrations have been given up. */
public final class Limits {
  private Limits() {}

  /** Returns whether giving up idle registrations can cure a failure. */
  public static boolean isLimit(Reason reason) {
    return switch (reason) {
      case BUDGET_LIMIT, TABLE_LIMIT, MEMLOCK_LIMIT, MAP_COUNT_LIMIT, OUT_OF_MEMORY -> true;
      default -> countsObjects(reason);
    };
  }

  /** Returns whether one registration of any size makes room for another. */
  static boolean countsObjects(Reason reason) {
    return reason == Reason.KEY_LIMIT || reason == Reason.CGROUP_LIMIT;
  }
}
