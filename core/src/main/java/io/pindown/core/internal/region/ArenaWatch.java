package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.ffi.internal.os.RawMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Revokes an arena's registrations, on every device, before its memory is freed.
 *
 * <p>An arena runs its close actions last in, first out, and freeing an allocation is one of them.
 * So an action of ours runs in time only for what was allocated before it was added, and a new one
 * is added for bytes that no earlier one covered. Actions cannot be removed, which is why that is
 * not done for every registration. The scope is held weakly, or an automatic arena would never end.
 */
public final class ArenaWatch extends WeakReference<Scope> {
  // The kinds of scope that run close actions. The others (global, a direct buffer's) accept an
  // action and drop it, so their memory counts as of unknown lifetime.
  private static final Class<?> SHARED = Arena.ofShared().scope().getClass();
  private static final Class<?> CONFINED = Arena.ofConfined().scope().getClass();
  private static final Class<?> AUTOMATIC = Arena.ofAuto().scope().getClass();

  private static final Map<Scope, ArenaWatch> WATCHES = new WeakHashMap<>();

  /** Watches by their scope's hash, so that a registration seldom needs the lock of the map. */
  private static final AtomicReferenceArray<@Nullable ArenaWatch> RECENT =
      new AtomicReferenceArray<>(64);

  /** The disjoint ranges, from start to end, that are freed only after one of our actions. */
  private final TreeMap<Long, Long> covered = new TreeMap<>();

  /** One of those ranges, to read with no lock. What is covered stays so. */
  private volatile Range lastCovered = new Range(0, 0);

  private final Set<Registration> registrations = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;

  /** Finds the buffer that contains a segment, if the arena is a pool's slab. */
  private volatile @Nullable BiFunction<MemorySegment, Access, References> poolBuffers;

  /** Made early, since the heap may be full at the close. */
  private final Consumer<Registration> throwIfBlocked = this::throwIfBlocked;

  private ArenaWatch(Scope scope) {
    super(scope);
  }

  /** Returns whether this scope runs actions when it ends. */
  public static boolean isWatchable(Scope scope) {
    Class<?> kind = scope.getClass();
    return kind == SHARED || kind == CONFINED || kind == AUTOMATIC;
  }

  static boolean isConfined(Scope scope) {
    return scope.getClass() == CONFINED;
  }

  /**
   * Makes sure that the scope runs the watch before it frees this range.
   *
   * @return null for memory of unknown lifetime
   * @throws IllegalStateException if the scope is closed
   */
  static @Nullable ArenaWatch cover(Scope scope, long start, long length) {
    if (!isWatchable(scope)) {
      return null;
    }
    ArenaWatch watch = of(scope);
    Range known = watch.lastCovered;
    if (start < known.start() || start + length > known.end()) {
      watch.addAction(scope, start, start + length);
    }
    return watch;
  }

  private static ArenaWatch of(Scope scope) {
    int slot = scope.hashCode() & (RECENT.length() - 1);
    ArenaWatch watch = RECENT.get(slot);
    if (watch == null || !watch.refersTo(scope)) {
      synchronized (WATCHES) {
        watch = WATCHES.computeIfAbsent(scope, ArenaWatch::new);
      }
      RECENT.set(slot, watch);
    }
    return watch;
  }

  private synchronized void addAction(Scope scope, long start, long end) {
    Map.Entry<Long, Long> before = covered.floorEntry(start);
    if (before != null && before.getValue() >= end) {
      lastCovered = new Range(before.getKey(), before.getValue());
      return;
    }
    RawMemory.onClose(scope, this::revokeAll);
    long from = before != null && before.getValue() >= start ? before.getKey() : start;
    Map<Long, Long> joined = covered.subMap(from, true, end, true);
    long to = end;
    for (long joinedEnd : joined.values()) {
      to = Math.max(to, joinedEnd);
    }
    joined.clear();
    covered.put(from, to);
  }

  /**
   * Adds a registration, and throws if the arena closed while the driver was at work. This adds
   * before it reads the flag, and the close sets the flag before it reads the set, so at least one
   * of the two sees the other.
   */
  void add(Registration registration) {
    registrations.add(registration);
    if (closed) {
      throw new IllegalStateException("The arena is closed.");
    }
  }

  void remove(Registration registration) {
    registrations.remove(registration);
  }

  /** Says that the arena is a pool's slab, whose buffers change hands while it stays open. */
  public void setPool(BiFunction<MemorySegment, Access, References> bufferOf) {
    this.poolBuffers = bufferOf;
  }

  public boolean isPooled() {
    return poolBuffers != null;
  }

  /** Holds the pool's buffer for a region over it with these rights; null if there is no pool. */
  public @Nullable References holdPoolBuffer(MemorySegment segment, Access access) {
    BiFunction<MemorySegment, Access, References> known = poolBuffers;
    if (known == null) {
      return null;
    }
    References buffer = known.apply(segment, access);
    buffer.hold();
    return buffer;
  }

  /**
   * If an Error keeps a key from being revoked, it comes out of the arena's close. The JDK then
   * frees no more of the arena's memory, which is better than freeing it under a live key.
   */
  private void revokeAll() {
    // Every action comes here, and to walk the set costs its largest size even when it is empty.
    if (closed) {
      return;
    }
    closed = true;
    poolBuffers = null;
    Cleanup.forEach("revoke a key", registrations, each -> each.revoke(Death.ARENA_CLOSED));
    FailedRevocations.forEach(throwIfBlocked);
  }

  private void throwIfBlocked(Registration registration) {
    registration.retryRevocation();
    Error error = equals(registration.watch()) ? registration.blockingError() : null;
    if (error != null) {
      throw error;
    }
  }

  private record Range(long start, long end) {}
}
