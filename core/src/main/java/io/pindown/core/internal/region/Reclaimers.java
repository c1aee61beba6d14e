package io.pindown.core.internal.region;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.Cleanup;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The caches and pools of a domain, of a device or of the whole process, which give up idle
 * registrations when a limit is reached. A domain's are among its device's, and those among the
 * process's, because a limit such as memlock does not stop at a domain.
 *
 * <p>Most of them may have nothing idle. So that an eviction does not pay for those, the ones that
 * gave last are asked first, and a search for others goes on where the last search ended. Only a
 * call that finds nothing idle has asked them all.
 */
public final class Reclaimers {
  /** Each round asks for twice the bytes, so this many outlast any cache. */
  private static final int MAX_ROUNDS = 64;

  private static final int RECENT_GIVERS = 4;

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
  private final Set<Reclaimable> members = ConcurrentHashMap.newKeySet();
  private final AtomicReferenceArray<@Nullable Reclaimable> recentGivers =
      new AtomicReferenceArray<>(RECENT_GIVERS);

  /** The search that last found something. A thread takes it out while it goes on with it. */
  private final AtomicReference<@Nullable Iterator<Reclaimable>> search = new AtomicReference<>();

  /** How many registrations have ended on the device. */
  private final AtomicLong removals;

  /** Where the next giver is noted. A lost update only makes a later search longer. */
  private int nextGiver;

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

  void add(Reclaimable owner) {
    members.add(owner);
    if (parent != null) {
      parent.add(owner);
    }
  }

  void remove(Reclaimable owner) {
    // From the outside in, so that the domain's close still finds an owner that is half removed.
    if (parent != null) {
      parent.remove(owner);
    }
    members.remove(owner);
    for (int slot = 0; slot < RECENT_GIVERS; slot++) {
      recentGivers.compareAndSet(slot, owner, null);
    }
    if (members.isEmpty()) {
      search.set(null);
    }
  }

  void closeAll() {
    Cleanup.forEach("close a cache or pool", members, Reclaimable::close);
  }

  void countRemoval() {
    removals.incrementAndGet();
  }

  /**
   * Makes an attempt, and after each failure at a limit frees idle registrations and tries again.
   *
   * @param bytes about how much memory the attempt needs
   * @param lookCloser finds a more exact cause of a failure, too slowly to do before each eviction
   */
  public <T> T retry(long bytes, Supplier<T> attempt, UnaryOperator<PindownException> lookCloser) {
    for (int round = 0; ; round++) {
      long removalsBefore = removals.get();
      try {
        return attempt.get();
      } catch (PindownException e) {
        if (!Limits.isLimit(e.reason())) {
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
    long first = Limits.countsObjects(limit) ? 1 : bytes;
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
    for (int slot = 0; slot < RECENT_GIVERS && freed < bytes; slot++) {
      Reclaimable giver = recentGivers.get(slot);
      freed += giver == null ? 0 : giver.reclaim(bytes - freed);
    }
    if (freed > 0) {
      return true;
    }
    Iterator<Reclaimable> unfinished = search.getAndSet(null);
    return (unfinished != null && search(unfinished, bytes)) || search(members.iterator(), bytes);
  }

  private boolean search(Iterator<Reclaimable> owners, long bytes) {
    long freed = 0;
    while (freed < bytes && owners.hasNext()) {
      Reclaimable owner = owners.next();
      long given = owner.reclaim(bytes - freed);
      if (given > 0) {
        freed += given;
        recentGivers.set(nextGiver++ & (RECENT_GIVERS - 1), owner);
      } else if (freed > 0) {
        // What has been freed may be enough, and the next giver may be far away.
        break;
      }
    }
    if (freed > 0) {
      search.set(owners);
    }
    return freed > 0;
  }
}
