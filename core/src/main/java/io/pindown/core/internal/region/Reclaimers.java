package io.pindown.core.internal.region;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.Cleanup;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The caches and pools of a domain, of a device or of the whole process, which give up idle
 * registrations when a limit is reached. A domain's are among its device's, and those among the
 * process's, because a limit such as memlock does not stop at a domain.
 *
 * <p>Most of them may have nothing idle. Each that gives nothing moves to the end of the list, so
 * an eviction starts with the one that gave last.
 */
public final class Reclaimers {
  /** Each round asks for twice the bytes, so this many outlast any cache. */
  private static final int MAX_ROUNDS = 64;

  /** About what the kernel pins for a device's or a queue's own use. */
  private static final long OBJECT_BYTES = 64 << 10;

  private static final Reclaimers PROCESS = new Reclaimers(Level.PROCESS, null, new AtomicLong());

  /** An adapter that is opened twice still has one set of keys and tables. */
  private static final Map<String, Reclaimers> HARDWARE = new ConcurrentHashMap<>();

  private enum Level {
    DOMAIN,
    DEVICE,
    PROCESS
  }

  private final Level level;
  private final @Nullable Reclaimers parent;

  /** Guarded by this. */
  private final LinkedHashSet<Reclaimable> members = new LinkedHashSet<>();

  /** How many registrations have ended on the device. */
  final AtomicLong removals;

  private Reclaimers(Level level, @Nullable Reclaimers parent, AtomicLong removals) {
    this.level = level;
    this.parent = parent;
    this.removals = removals;
  }

  /** Returns those of a device that is about to be opened. */
  public static Reclaimers ofDevice(String name, boolean hardware) {
    Reclaimers fresh = new Reclaimers(Level.DEVICE, PROCESS, new AtomicLong());
    return hardware ? HARDWARE.computeIfAbsent(name, _ -> fresh) : fresh;
  }

  Reclaimers newDomain() {
    return new Reclaimers(Level.DOMAIN, this, removals);
  }

  /** Returns whether giving up idle registrations can cure a failure. */
  public static boolean isLimit(Reason reason) {
    return switch (reason) {
      case BUDGET_LIMIT, TABLE_LIMIT, MEMLOCK_LIMIT, MAP_COUNT_LIMIT, OUT_OF_MEMORY -> true;
      default -> countsObjects(reason);
    };
  }

  /** Returns whether one registration of any size makes room for another. */
  private static boolean countsObjects(Reason reason) {
    return reason == Reason.KEY_LIMIT || reason == Reason.CGROUP_LIMIT;
  }

  synchronized void add(Reclaimable owner) {
    members.add(owner);
    if (parent != null) {
      parent.add(owner);
    }
  }

  synchronized void remove(Reclaimable owner) {
    // From the outside in, so that the domain's close still finds an owner that is half removed.
    if (parent != null) {
      parent.remove(owner);
    }
    members.remove(owner);
  }

  void closeAll() {
    List<Reclaimable> all;
    synchronized (this) {
      all = List.copyOf(members);
    }
    Cleanup.forEach("close a cache or pool", all, Reclaimable::close);
  }

  /** Opens a device, or creates one of its objects, as {@link #retry} does. */
  public <T> T create(Supplier<T> attempt) {
    return retry(OBJECT_BYTES, attempt, e -> e);
  }

  /**
   * Makes an attempt, and after each failure at a limit frees idle registrations and tries again.
   *
   * @param bytes about how much memory the attempt needs
   * @param lookCloser finds a more exact cause of a failure, too slowly to do before each eviction
   */
  <T> T retry(long bytes, Supplier<T> attempt, UnaryOperator<PindownException> lookCloser) {
    for (int round = 0; ; round++) {
      long removalsBefore = removals.get();
      try {
        return attempt.get();
      } catch (PindownException e) {
        if (!isLimit(e.reason())) {
          throw e;
        }
        // If nothing is idle, another thread may have just made the room that was missing.
        if (round < MAX_ROUNDS
            && (makeRoom(e.reason(), bytes, round) || removals.get() != removalsBefore)) {
          continue;
        }
        PindownException exact = lookCloser.apply(e);
        if (round == MAX_ROUNDS
            || exact.reason() == e.reason()
            || !makeRoom(exact.reason(), bytes, round)) {
          throw exact;
        }
      }
    }
  }

  /** Frees what counts against a limit, the nearest first. It returns false if nothing is idle. */
  private boolean makeRoom(Reason limit, long bytes, int round) {
    Level widest =
        switch (limit) {
          case BUDGET_LIMIT -> Level.DOMAIN;
          case KEY_LIMIT, TABLE_LIMIT, CGROUP_LIMIT -> Level.DEVICE;
          default -> Level.PROCESS;
        };
    long first = countsObjects(limit) ? 1 : bytes;
    long wanted = round < Long.numberOfLeadingZeros(first) ? first << round : Long.MAX_VALUE;
    for (Reclaimers among = this;
        among != null && among.level.compareTo(widest) <= 0;
        among = among.parent) {
      if (among.reclaim(wanted)) {
        return true;
      }
    }
    return false;
  }

  private boolean reclaim(long bytes) {
    long freed = 0;
    Reclaimable owner = null;
    for (int left = size(); left > 0 && freed < bytes; left--) {
      owner = firstAfterSkipping(owner);
      long given = owner == null ? 0 : owner.reclaim(bytes - freed);
      if (given == 0 && freed > 0) {
        // What is freed may be enough, and the next one with idle entries may take a long scan.
        break;
      }
      freed += given;
    }
    return freed > 0;
  }

  private synchronized int size() {
    return members.size();
  }

  private synchronized @Nullable Reclaimable firstAfterSkipping(@Nullable Reclaimable empty) {
    if (members.contains(empty)) {
      members.addLast(empty);
    }
    return members.isEmpty() ? null : members.getFirst();
  }
}
