package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.CacheStats;
import io.pindown.core.internal.cache.Entry.State;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.telemetry.Telemetry;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Which entries a cache has, and which to evict next. Searches take no lock. The monitor guards
 * changes, and is never held while a driver works: a method that drops entries lists them, and the
 * caller passes the list to {@link #revokeDropped} after it has left the monitor.
 */
final class EntryIndex {
  /** The number of values of {@link Access#bits()}. */
  private static final int RIGHTS = 16;

  /** How many entries in use an insertion looks at before it stops trying to make room. */
  private static final int MAX_BUSY_SCAN = 256;

  /** The page table may keep this many stale slots on the heap, and two for each cached entry. */
  private static final int SPARE_STALE_SLOTS = 8;

  private static final BiPredicate<Entry, Scope> TRY_HOLD = Entry::tryHold;

  final long[] cells = HoldCells.create();
  final PageTable pages = new PageTable();
  final PageHints hints = new PageHints(pages);

  private final CacheOptions bounds;
  private final String deviceName;

  /** The entries that are not yet removed, in a tree for each set of rights. */
  private final List<IntervalTree<Entry>> trees = new ArrayList<>();

  /** The next candidate for eviction, in the ring of cached entries. */
  private @Nullable Entry hand;

  private int cachedCount;

  /** The entries that are dropped and not yet removed. */
  private int droppedCount;

  /** The cached entries that count against the {@link MappingBudget}, which reads this unlocked. */
  private volatile int entriesThatSplitMappings;

  /** The hits that neither a cached slot nor a cell counts. */
  final AtomicLong otherHits = new AtomicLong();

  private SlotBlock block = new SlotBlock(1, 0);

  /** The slots that have been uncached since the page table was emptied. It may still name them. */
  private long staleSlots;

  private long bytes;
  private long misses;
  private long evictions;

  EntryIndex(CacheOptions bounds, String deviceName) {
    this.bounds = bounds;
    this.deviceName = deviceName;
    for (int rights = 0; rights < RIGHTS; rights++) {
      trees.add(new IntervalTree<>());
    }
  }

  /**
   * Takes a hold on an entry that serves the range. Without the monitor it can overlook one while
   * another thread changes the tree.
   */
  @Nullable Entry hold(long start, long end, Scope scope, Access access) {
    Entry entry = hints.hold(start, end, scope, access);
    if (entry != null) {
      return entry;
    }
    entry = treeOf(access).containing(start, end, scope, TRY_HOLD);
    if (entry != null && entry.isCached()) {
      try {
        hints.correct(entry.slot(), start);
      } catch (Throwable e) {
        entry.release();
        throw e;
      }
    }
    return entry;
  }

  /** Returns the cached entries of this scope and these rights that overlap the range. */
  synchronized List<Entry> cachedOverlapping(long start, long end, Scope scope, Access access) {
    List<Entry> found = new ArrayList<>();
    treeOf(access).collectOverlapping(start, end, found);
    found.removeIf(entry -> !entry.isCached() || !entry.serves(scope));
    return found;
  }

  /**
   * Adds an entry with a hold for the calling thread. If this throws, no entry was added.
   *
   * @param wanted {@code CACHED}, which becomes {@code WHILE_HELD} if there is no room; {@code
   *     WHILE_HELD}; or {@code REMOVED}, for an entry that only the caller may use
   */
  synchronized Entry add(
      Registration registration, WeakReference<Scope> scope, State wanted, List<Entry> evicted) {
    Access access = registration.access();
    IntervalTree<Entry> tree = treeOf(access);
    boolean caches = wanted == State.CACHED && makeRoom(registration.request().length(), evicted);
    if (caches && block.isFull()) {
      block = new SlotBlock(misses + 1, Math.clamp(cachedCount, 4, SlotBlock.MAX_SIZE));
    }
    Entry entry = new Entry(this, registration, scope, caches ? block : null);
    registration.beforeRevocation = () -> entry.slot().stopHits();
    registration.addUser(() -> revocationBegan(entry));
    misses++;
    entry.occupySlot();
    if (caches) {
      hand = hand == null ? entry : hand;
      entry.linkBefore(hand);
      count(entry, 1);
    }
    if (wanted == State.REMOVED) {
      entry.state = State.REMOVED;
    } else {
      tree.add(entry);
    }
    if (!registration.isLive()) {
      revocationBegan(entry);
    }
    return entry;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // only the monitor's owner writes
  private void count(Entry entry, int change) {
    cachedCount += change;
    bytes += change * entry.length();
    if (entry.registration.splitsMappings()) {
      entriesThatSplitMappings += change;
      MappingBudget.count(change);
    }
  }

  /** Stops an entry from serving, if it still does. Its holders keep it. */
  synchronized void drop(Entry entry) {
    if (entry.state == State.CACHED) {
      entry.uncacheSlot();
      if (entry.equals(hand)) {
        hand = cachedCount == 1 ? null : entry.next;
      }
      entry.unlink();
      count(entry, -1);
      // Seldom, as each cached entry must then be searched for once.
      if (++staleSlots > 2L * cachedCount + SPARE_STALE_SLOTS) {
        staleSlots = 0;
        pages.clear();
      }
    } else if (entry.state != State.WHILE_HELD) {
      return;
    }
    entry.state = State.DROPPED;
    droppedCount++;
  }

  /** Drops every entry that overlaps the range, and lists them with those that others dropped. */
  synchronized List<Entry> dropOverlapping(long start, long end) {
    List<Entry> found = overlapping(start, end);
    for (int i = 0; i < found.size(); i++) {
      drop(found.get(i));
    }
    return found;
  }

  private synchronized List<Entry> overlapping(long start, long end) {
    List<Entry> found = new ArrayList<>();
    trees.forEach(tree -> tree.collectOverlapping(start, end, found));
    return found;
  }

  /** Revokes the idle ones of dropped entries, and removes them all. Call it with no lock held. */
  void revokeDropped(List<Entry> entries) {
    for (int i = 0; i < entries.size(); i++) {
      Entry entry = entries.get(i);
      entry.revokeIfIdle();
      remove(entry);
    }
  }

  /** Calls {@link #revokeDropped} on evicted entries, reports them, and returns their length. */
  long revokeEvicted(List<Entry> evicted, String cause) {
    revokeDropped(evicted);
    long length = 0;
    for (int i = 0; i < evicted.size(); i++) {
      length += evicted.get(i).length();
      Telemetry.evicted(deviceName, evicted.get(i).registration.request(), cause);
    }
    return length;
  }

  /** Finishes or waits for what other threads have dropped, and returns its length. */
  long awaitDropped() {
    List<Entry> dropped;
    synchronized (this) {
      dropped = droppedCount == 0 ? new ArrayList<>() : overlapping(0, Long.MAX_VALUE);
      dropped.removeIf(entry -> entry.state != State.DROPPED);
    }
    revokeDropped(dropped);
    return dropped.stream().mapToLong(Entry::length).sum();
  }

  /** Takes an entry out of the index, if it is dropped and still there. */
  synchronized void remove(Entry entry) {
    if (entry.state == State.DROPPED) {
      treeOf(entry.registration.access()).remove(entry);
      droppedCount--;
      entry.state = State.REMOVED;
    }
  }

  /** Removes an entry whose arena, domain or last holder is revoking it. */
  private synchronized void revocationBegan(Entry entry) {
    // The thread that dropped an entry also removes it.
    if (entry.state == State.CACHED || entry.state == State.WHILE_HELD) {
      drop(entry);
      remove(entry);
    }
  }

  /**
   * Evicts and revokes idle entries of this many bytes, or all that there are; returns the bytes.
   */
  long evict(long wanted, String cause) {
    return evict(wanted, Integer.MAX_VALUE, cause);
  }

  /** Evicts and revokes an idle entry, if one is soon found. */
  boolean evictOne(String cause) {
    return evict(1, MAX_BUSY_SCAN, cause) > 0;
  }

  private long evict(long wanted, int maxBusy, String cause) {
    List<Entry> evicted = new ArrayList<>();
    long length;
    try {
      synchronized (this) {
        long target = bytes - wanted;
        while (bytes > target && dropVictim(maxBusy, evicted)) {
          // Each turn has dropped one.
        }
      }
    } finally {
      length = revokeEvicted(evicted, cause);
    }
    return length;
  }

  private boolean makeRoom(long length, List<Entry> evicted) {
    if (length > bounds.maxBytes()) {
      return false;
    }
    while (cachedCount >= bounds.maxEntries() || length > bounds.maxBytes() - bytes) {
      if (!dropVictim(MAX_BUSY_SCAN, evicted)) {
        return false;
      }
    }
    return true;
  }

  /**
   * Drops an idle entry, chosen by the second-chance algorithm: one that has had a hit since it was
   * last looked at is passed over. That comes close to least recently used, and few hits have
   * anything to write for it.
   */
  private boolean dropVictim(int maxBusy, List<Entry> evicted) {
    int size = cachedCount;
    // On the second lap no idle entry is spared.
    for (long looked = 0, busy = 0; looked < 2L * size; looked++) {
      Entry entry = Objects.requireNonNull(hand);
      boolean recent = entry.slot().takeRecentHit();
      boolean idle = entry.isIdle();
      if (idle && (!recent || looked >= size)) {
        evicted.add(entry);
        drop(entry);
        evictions++;
        return true;
      }
      hand = entry.next;
      if (!idle && size > maxBusy && ++busy == maxBusy) {
        break;
      }
    }
    return false;
  }

  int entriesThatSplitMappings() {
    return entriesThatSplitMappings;
  }

  synchronized CacheStats stats() {
    long hits = otherHits.get() + HoldCells.hits(cells);
    Entry entry = hand;
    for (int left = cachedCount; entry != null && left > 0; left--, entry = entry.next) {
      hits += entry.slot().countedHits();
    }
    return new Stats(hits, misses, evictions, cachedCount, bytes);
  }

  private IntervalTree<Entry> treeOf(Access access) {
    return trees.get(access.bits());
  }

  private record Stats(long hits, long misses, long evictions, long entries, long bytes)
      implements CacheStats {}
}
