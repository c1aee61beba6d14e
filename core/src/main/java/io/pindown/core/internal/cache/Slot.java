package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.core.internal.region.ArenaWatch;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * All that a hit reads of an {@link Entry}, in 64 bytes: its range, rights, arena and key, and the
 * count of its holders. A slot serves one entry and is never used again.
 *
 * <p>At first every hold is in that count, which is quickest for one thread. Once two holds have
 * overlapped on any slot of a cache, hits note their holds in its {@link HoldCells} instead, and
 * only read the slot.
 *
 * <p>A hit and an eviction agree with no lock. The eviction sets {@link #UNCACHED} in the count,
 * and then reads the cells and the count. A hit takes its hold, then looks at that bit, and gives
 * the hold up if it is set. So at least one sees the other, and the last to leave revokes.
 */
final class Slot {
  /** In place of a cell: the hold is in the slot's count. */
  static final int COUNTED = 0;

  /** In place of a cell: there is no hold. */
  static final int NOT_HELD = -1;

  /** As {@link #COUNTED}, but the count had other holds, or a flag for {@link #clearFlags}. */
  static final int HELD_NEEDS_SLOW_PATH = -2;

  /** The id of each slot that is never cached. No cell ever has it. */
  static final long NO_ID = -1;

  /** In place of an arena: the memory is managed, and any segment of unknown lifetime may hit. */
  static final WeakReference<Scope> MANAGED = new WeakReference<>(null);

  /**
   * In place of an arena: the bytes are a pool's, so hits take the slow way, to hold its buffer.
   */
  static final WeakReference<Scope> POOLED = new WeakReference<>(null);

  /** In place of an arena: the slot is not cached. */
  private static final WeakReference<Scope> NONE = new WeakReference<>(null);

  // The count has holds in its low 32 bits and hits above them, so one update counts both.
  private static final long HOLD = 1;
  private static final long HIT = 1L << 32;

  /** The hits have carried into this bit, which must be moved out before they carry further. */
  private static final long CARRY = 1L << 61;

  /** There has been no hit since the entry was added, or since the eviction last looked at it. */
  private static final long UNUSED = CARRY << 1;

  /** The entry may not stay while idle. It is the sign bit, and stays set. */
  private static final long UNCACHED = UNUSED << 1;

  private static final long FLAGS = CARRY | UNUSED | UNCACHED;

  /** What the page table answers where it has no slot. It is never cached. */
  static final Slot NOWHERE = new Slot(NO_ID);

  private static final VarHandle COUNT =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "count", VarHandle.class, Slot.class, long.class);

  // These are set once, before the slot is cached or any handle has it.
  long start;
  long end;
  long localKey;
  Access access = Access.LOCAL_READ;

  /** The arena that hits may be of, or {@link #MANAGED}, {@link #POOLED} or {@link #NONE}. */
  private volatile WeakReference<Scope> scope = NONE;

  /** {@link #NO_ID}, or a number that is unique in the cache and ends in the index in the block. */
  private final long id;

  private volatile long count = UNCACHED;

  /** The {@link SlotBlock} while the entry is cached, and otherwise the entry itself. */
  private volatile @Nullable Object owner;

  Slot(long id) {
    this.id = id;
  }

  int indexInBlock() {
    return (int) (id % SlotBlock.MAX_SIZE);
  }

  /**
   * Fills the slot, with one counted hold.
   *
   * @param block the block that has the entry, or null if the entry is not to be cached
   */
  void occupy(Entry entry, WeakReference<Scope> scope, @Nullable SlotBlock block) {
    this.start = entry.start;
    this.end = entry.end;
    this.localKey = entry.registration.localKey();
    this.access = entry.registration.access();
    this.owner = block == null ? entry : block;
    this.count = (block == null ? UNCACHED : UNUSED) + HOLD;
    this.scope = block == null ? NONE : scope;
  }

  /** Sends every later acquisition the slow way, which looks at the registration. */
  void stopHits() {
    scope = NONE;
  }

  /** Stops the slot from giving new holds, before it leaves its block. Returns its counted hits. */
  long uncache(Entry entry) {
    owner = entry;
    scope = NONE;
    return hitsIn(setFlag(UNCACHED));
  }

  /** Returns the count as it was before. */
  private long setFlag(long flag) {
    return (long) COUNT.getAndBitwiseOr(this, flag);
  }

  /** It does not read the count, which would have to wait for the hold that was just taken. */
  @SuppressWarnings("ReferenceEquality") // a marker
  boolean isCached() {
    return scope != NONE;
  }

  Entry entry() {
    Entry entry = owner instanceof SlotBlock block ? block.entry(indexInBlock()) : null;
    return entry != null ? entry : (Entry) Objects.requireNonNull(owner);
  }

  /**
   * Takes a hold and counts a hit, if the slot is cached and serves these bytes of the segment with
   * these rights. Call it with no lock held.
   *
   * @param cells null if the hold is to be counted
   * @return the hold's cell, {@link #COUNTED}, {@link #HELD_NEEDS_SLOW_PATH} or {@link #NOT_HELD}
   */
  int tryHold(
      long @Nullable [] cells, MemorySegment segment, long offset, long length, Access rights) {
    // The scope is read first, as that makes the other fields visible. Misses make both calls too,
    // since the compiler does not inline a call that was rare while the cache was filling.
    boolean allowed = servesScopeOf(segment);
    if (!mayHit(segment, rights) || !allowed) {
      return NOT_HELD;
    }
    long from = segment.address() + offset;
    long room = segment.byteSize() - offset;
    // One test for all the bounds, since each branch adds to the size that limits inlining.
    long inSegment = offset | room | (length - 1) | (room - length);
    long inSlot = (from - start) | (end - from) | (end - from - length);
    if ((inSegment | inSlot) < 0 || access != rights) {
      return NOT_HELD;
    }
    if (cells != null) {
      if ((count & FLAGS) != 0) {
        return NOT_HELD;
      }
      int cell = HoldCells.cellFor(id);
      if (HoldCells.tryTake(cells, cell, id)) {
        if (count < 0) {
          release(cells, cell);
          return NOT_HELD;
        }
        HoldCells.countHit(cells, cell);
        return cell;
      }
    }
    // Not a compare-and-set, whose read of the count would wait for the last release.
    long before = (long) COUNT.getAndAdd(this, HIT + HOLD);
    if ((before & FLAGS) == 0 && (cells != null || (int) before == 0)) {
      return COUNTED;
    }
    if (before < 0) {
      release(null, COUNTED);
      return NOT_HELD;
    }
    return HELD_NEEDS_SLOW_PATH;
  }

  /** Clears the flags that a hit has to, and returns whether one was set. */
  boolean clearFlags() {
    long before = (long) COUNT.getAndBitwiseAnd(this, ~(CARRY | UNUSED));
    if (before >= 0 && (before & CARRY) != 0) {
      entry().countHits(CARRY / HIT);
    }
    return (before & FLAGS) != 0;
  }

  /** Returns false for an invalid request, so that the miss path throws the detailed error. */
  static boolean mayHit(MemorySegment segment, Access access) {
    return !(segment.isReadOnly() && access.includes(Access.LOCAL_WRITE))
        && segment.isAccessibleBy(Thread.currentThread());
  }

  @SuppressWarnings("ReferenceEquality") // a marker
  private boolean servesScopeOf(MemorySegment segment) {
    return scope.refersTo(segment.scope())
        || (scope == MANAGED && segment.isNative() && !ArenaWatch.isWatchable(segment.scope()));
  }

  /** Takes a counted hold and counts a hit, unless the entry is no longer cached. */
  boolean tryHoldCounted() {
    for (long before = count; before >= 0; before = count) {
      if (COUNT.compareAndSet(this, before, before + HIT + HOLD)) {
        if ((before & FLAGS) != 0) {
          var _ = clearFlags();
        }
        return true;
      }
    }
    return false;
  }

  /** Adds a counted hold, unless there is none: then the entry's revocation may have begun. */
  boolean tryJoinHolders() {
    for (long before = count; (int) before != 0; before = count) {
      if (COUNT.compareAndSet(this, before, before + HOLD)) {
        return true;
      }
    }
    return false;
  }

  /** Ends a hold. It may deregister, so call it with no lock held. */
  void release(long @Nullable [] cells, int cell) {
    long seen;
    if (cells == null || cell == COUNTED) {
      seen = (long) COUNT.getAndAdd(this, -HOLD);
    } else {
      HoldCells.free(cells, cell);
      seen = count;
    }
    if (seen < 0) {
      entry().revokeIfIdle();
    }
  }

  boolean isIdle(long[] cells) {
    return !HoldCells.contains(cells, id) && (int) count == 0;
  }

  /** Returns whether there has been a hit since the last call. */
  boolean takeRecentHit() {
    return (setFlag(UNUSED) & UNUSED) == 0;
  }

  /** Returns the hits that are in the count of a cached slot. */
  long countedHits() {
    return hitsIn(count);
  }

  private static long hitsIn(long count) {
    return (count & (UNUSED - 1)) / HIT;
  }
}
