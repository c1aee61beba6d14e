package io.pindown.core.internal.cache;

import io.pindown.ffi.internal.os.Proc;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.SequencedSet;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the caches of the process from using up {@code vm.max_map_count}.
 *
 * <p>Protecting a range from a fork splits its mapping into as many as three. Evicting once the
 * kernel refuses would be too late: by then the JVM cannot map a thread's stack or grow its heap,
 * and dies. So all caches together take at most a quarter of the mappings that the rest of the
 * process leaves free. Past that, the caches that have more than an equal share evict.
 */
final class MappingBudget {
  private static final String CAUSE = "the caches' share of vm.max_map_count";
  private static final int MAPPINGS_PER_ENTRY = 2;
  private static final int SHARE_DIVISOR = 4;
  private static final long DEFAULT_MAX_MAP_COUNT = 65_530;

  /** So few entries are always allowed, which spares most processes the count of their mappings. */
  private static final int MIN_ENTRIES = 64;

  /** Counting reads a line for each mapping, and so takes milliseconds. */
  private static final long RECOUNT_NANOS = Duration.ofSeconds(5).toNanos();

  private static final AtomicLong ENTRIES = new AtomicLong();
  private static final AtomicLong NEXT_COUNT = new AtomicLong(System.nanoTime());

  /** The open caches that have had such entries, with the next to be asked first. Its own lock. */
  private static final SequencedSet<EntryIndex> CACHES = new LinkedHashSet<>();

  private static volatile long maxEntries = MIN_ENTRIES;

  private final EntryIndex index;

  // Written under the lock of CACHES.
  private volatile boolean listed;
  private boolean closed;

  MappingBudget(EntryIndex index) {
    this.index = index;
  }

  /** Counts a cached entry that splits mappings in or out. */
  static void count(int change) {
    ENTRIES.addAndGet(change);
  }

  /** Evicts until one more such entry fits; false if it cannot. Call it with no lock held. */
  boolean makeRoom() {
    if (!listed) {
      synchronized (CACHES) {
        if (!closed) {
          CACHES.add(index);
          listed = true;
        }
      }
    }
    if (ENTRIES.get() >= MIN_ENTRIES) {
      recountIfDue();
    }
    while (ENTRIES.get() >= maxEntries) {
      EntryIndex other = otherAboveItsShare();
      if (other != null && other.evictOne(CAUSE)) {
        continue;
      }
      if (other != null) {
        askLast(other);
      }
      if (!index.evictOne(CAUSE)) {
        return false;
      }
    }
    return true;
  }

  /** Returns the cache that should evict in place of this one, if there is one. */
  private @Nullable EntryIndex otherAboveItsShare() {
    synchronized (CACHES) {
      long share = maxEntries / Math.max(1, CACHES.size());
      for (int left = CACHES.size();
          left > 0 && index.entriesThatSplitMappings() <= share;
          left--) {
        EntryIndex candidate = CACHES.getFirst();
        if (candidate.entriesThatSplitMappings() > share) {
          return candidate;
        }
        CACHES.addLast(candidate);
      }
      return null;
    }
  }

  private static void askLast(EntryIndex cache) {
    synchronized (CACHES) {
      if (CACHES.contains(cache)) {
        CACHES.addLast(cache);
      }
    }
  }

  private static void recountIfDue() {
    long due = NEXT_COUNT.get();
    long now = System.nanoTime();
    if (now - due >= 0 && NEXT_COUNT.compareAndSet(due, now + RECOUNT_NANOS)) {
      long limit = Proc.sysctl("vm.max_map_count").orElse(DEFAULT_MAX_MAP_COUNT);
      long others = Proc.lineCount("/proc/self/maps") - MAPPINGS_PER_ENTRY * ENTRIES.get();
      long free = limit - Math.max(0, others);
      maxEntries = Math.max(MIN_ENTRIES, free / SHARE_DIVISOR / MAPPINGS_PER_ENTRY);
    }
  }

  void close() {
    synchronized (CACHES) {
      closed = true;
      CACHES.remove(index);
    }
  }
}
