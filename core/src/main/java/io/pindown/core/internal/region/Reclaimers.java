package io.pindown.core.internal.region;

import io.pindown.PindownException.Reason;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Every open cache and pool of the process: the memlock limit does not stop at a domain. */
final class Reclaimers {
  private static final Map<Reclaimable, DomainRegistrations> OWNERS = new ConcurrentHashMap<>();

  private Reclaimers() {}

  static void add(Reclaimable owner, DomainRegistrations domain) {
    OWNERS.put(owner, domain);
  }

  static void remove(Reclaimable owner) {
    OWNERS.remove(owner);
  }

  static void closeThoseOf(DomainRegistrations domain) {
    OWNERS.forEach((owner, itsDomain) -> {
      if (itsDomain == domain) {
        owner.close();
      }
    });
  }

  /** Returns whether giving up idle registrations can cure a failure. */
  static boolean canCure(Reason reason) {
    return switch (reason) {
      case BUDGET_LIMIT, KEY_LIMIT, TABLE_LIMIT, MEMLOCK_LIMIT, MAP_COUNT_LIMIT, OUT_OF_MEMORY ->
          true;
      default -> false;
    };
  }

  /**
   * Frees what counts against the limit, from the failed domain first; false if nothing is idle.
   */
  static boolean reclaim(DomainRegistrations failed, Reason reason, long bytes) {
    return reclaim(domain -> domain == failed, bytes)
        || switch (reason) {
          case BUDGET_LIMIT -> false;
          case KEY_LIMIT, TABLE_LIMIT ->
              reclaim(domain -> domain.adapter() == failed.adapter(), bytes);
          default -> reclaim(_ -> true, bytes);
        };
  }

  private static boolean reclaim(Predicate<DomainRegistrations> among, long bytes) {
    long freed = 0;
    for (Map.Entry<Reclaimable, DomainRegistrations> owner : OWNERS.entrySet()) {
      if (freed < bytes && among.test(owner.getValue())) {
        freed += owner.getKey().reclaim(bytes - freed);
      }
    }
    return freed > 0;
  }
}
