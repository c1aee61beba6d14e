package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.core.internal.region.ArenaWatch;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * All that a hit reads and writes of an {@link Entry}, in 64 bytes: its range, rights, arena and
 * key, and the count of its holders. A slot serves one entry and is never used again.
 *
 * <p>The count works as {@link java.util.concurrent.atomic.LongAdder} does. It is one field until
 * two threads collide on it. From then on there is also a counter for each stripe of threads, on a
 * cache line of its own. A hold is released in the counter where it was taken, so no counter is
 * ever negative, and reading them one by one cannot miss a hold.
 *
 * <p>A hit and an eviction agree with no lock. The eviction sets {@link #UNCACHED} in the field and
 * then reads the counters. A hit adds to the field only if that bit is clear; in a stripe it adds
 * first and then looks at the bit. So at least one sees the other, and the last to leave revokes.
 */
final class Slot {
  /** The counter that is a field. The others are named by their index in the stripes. */
  static final int BASE_COUNTER = 0;

  static final int NO_COUNTER = -1;

  /** In place of an arena: the memory is managed, and any segment of unknown lifetime may hit. */
  static final WeakReference<Scope> MANAGED = new WeakReference<>(null);

  /** In place of an arena: the bytes are a pool's, so a hit must hold the pool's buffer as well. */
  static final WeakReference<Scope> POOLED = new WeakReference<>(null);

  /**
   * Twice the processors, so that threads with near ids seldom share a stripe. It is a power of
   * two, at most 16.
   */
  private static final int STRIPES =
      Math.min(16, Integer.highestOneBit(4 * Runtime.getRuntime().availableProcessors() - 1));

  private static final int LONGS_PER_LINE = 8;

  // A counter has holds in its low 32 bits and hits above them, so one update counts both.
  private static final long HOLD = 1;
  private static final long HIT = 1L << 32;

  /** The top three bits of a counter are flags. While they are clear, a hit is one update. */
  private static final int FLAGS_SHIFT = 61;

  /** The hits have carried into this bit, which must be moved out before they carry further. */
  private static final long CARRY = 1L << FLAGS_SHIFT;

  /** In the base counter: hits go to the stripes. */
  private static final long STRIPED = CARRY << 1;

  /** In the base counter: the entry may not stay while idle. It is the sign bit, and stays set. */
  private static final long UNCACHED = STRIPED << 1;

  private static final VarHandle STRIPE = MethodHandles.arrayElementVarHandle(long[].class);
  private static final VarHandle BASE;

  static {
    try {
      BASE = MethodHandles.lookup().findVarHandle(Slot.class, "base", long.class);
    } catch (ReflectiveOperationException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  // These are set once, before the slot is cached or any handle has it.
  long start;
  long end;
  long localKey;
  Access access = Access.LOCAL_READ;
  private WeakReference<Scope> scope = POOLED;

  private volatile long base;
  private volatile long @Nullable [] stripes;

  /** Asks the next hold that goes the slow way to make the stripes. */
  private boolean collided;

  /** The {@link SlotBlock} while the entry is cached, and otherwise the entry itself. */
  private volatile @Nullable Object owner;

  final byte indexInBlock;

  Slot(int indexInBlock) {
    this.indexInBlock = (byte) indexInBlock;
  }

  /**
   * Fills the slot, with one hold in the base counter.
   *
   * @param block the block that has the entry, or null if the entry is not to be cached
   */
  void occupy(Entry entry, WeakReference<Scope> scope, @Nullable SlotBlock block) {
    this.start = entry.start;
    this.end = entry.end;
    this.localKey = entry.registration.localKey();
    this.access = entry.registration.access();
    this.scope = scope;
    this.owner = block == null ? entry : block;
    this.base = block == null ? UNCACHED + HOLD : HOLD;
  }

  /** Stops the slot from giving new holds, before it leaves its block. */
  void uncache(Entry entry) {
    owner = entry;
    var _ = (long) BASE.getAndBitwiseOr(this, UNCACHED);
  }

  boolean isCached() {
    return base >= 0;
  }

  @SuppressWarnings("ReferenceEquality") // a marker
  boolean isPooled() {
    return scope == POOLED;
  }

  Entry entry() {
    Entry entry = owner instanceof SlotBlock block ? block.entry(indexInBlock) : null;
    return entry != null ? entry : (Entry) Objects.requireNonNull(owner);
  }

  /**
   * Takes a hold and counts a hit, if the slot is cached and serves this range of the segment with
   * these rights. It also gives up in rare cases, which {@link #tryHoldInBase} then deals with.
   *
   * @return the counter of the hold, or {@link #NO_COUNTER}
   */
  int tryHold(MemorySegment segment, long offset, long length, Access rights) {
    // This read comes first, as it makes the other fields visible.
    long before = base;
    long from = segment.address() + offset;
    long to = from + length;
    long room = segment.byteSize() - offset;
    // One test for all the bounds, since each branch adds to the size that limits inlining.
    long inSegment = offset | room | (length - 1) | (room - length);
    if ((inSegment | from | to | (from - start) | (end - to)) < 0
        || access != rights
        || !servesScopeOf(segment)) {
      return NO_COUNTER;
    }
    if (before >>> FLAGS_SHIFT != 0) {
      return before >>> FLAGS_SHIFT == STRIPED >>> FLAGS_SHIFT ? tryHoldInStripe() : NO_COUNTER;
    }
    if (BASE.compareAndSet(this, before, before + HIT + HOLD)) {
      return BASE_COUNTER;
    }
    collided = true;
    return NO_COUNTER;
  }

  @SuppressWarnings("ReferenceEquality") // a marker
  private boolean servesScopeOf(MemorySegment segment) {
    return scope.refersTo(segment.scope())
        || (scope == MANAGED && segment.isNative() && !ArenaWatch.isWatchable(segment.scope()));
  }

  private int tryHoldInStripe() {
    int counter = counterOf((int) Thread.currentThread().threadId() & (STRIPES - 1));
    long before = (long) STRIPE.getAndAdd(stripes, counter, HIT + HOLD);
    return ((CARRY - 1 - before) | base) >= 0 ? counter : finishRareHold(counter);
  }

  /** Deals with a stripe's carry, or with a hold that came after the entry was dropped. */
  private int finishRareHold(int counter) {
    if (!isCached()) {
      add(counter, -HIT - HOLD);
      entry().revokeIfIdle();
      return NO_COUNTER;
    }
    countCarry((long) STRIPE.getAndBitwiseAnd(stripes, counter, ~CARRY));
    return counter;
  }

  /** Takes a hold in the base counter and counts a hit, unless the entry is no longer cached. */
  boolean tryHoldInBase() {
    if (collided && stripes == null) {
      makeStripes();
    }
    for (long before = base; before >= 0; before = base) {
      if (BASE.compareAndSet(this, before, (before & ~CARRY) + HIT + HOLD)) {
        countCarry(before);
        return true;
      }
    }
    return false;
  }

  private synchronized void makeStripes() {
    if (stripes == null) {
      stripes = new long[counterOf(STRIPES)];
      var _ = (long) BASE.getAndBitwiseOr(this, STRIPED);
    }
  }

  private void countCarry(long counted) {
    if ((counted & CARRY) != 0) {
      entry().countHits(CARRY / HIT);
    }
  }

  /** Adds a hold to a counter, unless it has none: then the entry's revocation may have begun. */
  boolean tryRetain(int counter) {
    for (long value = read(counter); (int) value != 0; value = read(counter)) {
      if (counter == BASE_COUNTER
          ? BASE.compareAndSet(this, value, value + HOLD)
          : STRIPE.compareAndSet(stripes, counter, value, value + HOLD)) {
        return true;
      }
    }
    return false;
  }

  /** Ends a hold. It may deregister, so call it with no lock held. */
  void release(int counter) {
    long before = add(counter, -HOLD);
    if ((counter == BASE_COUNTER ? before : base) < 0) {
      entry().revokeIfIdle();
    }
  }

  boolean isIdle() {
    int holds = (int) base;
    for (int stripe = 0; stripe < STRIPES && stripes != null; stripe++) {
      holds |= (int) read(counterOf(stripe));
    }
    return holds == 0;
  }

  long hits() {
    long hits = (base & (STRIPED - 1)) / HIT;
    for (int stripe = 0; stripe < STRIPES && stripes != null; stripe++) {
      hits += read(counterOf(stripe)) / HIT;
    }
    return hits;
  }

  /** The first line is left empty, as every thread reads the array's length from it. */
  private static int counterOf(int stripe) {
    return (stripe + 1) * LONGS_PER_LINE;
  }

  private long add(int counter, long amount) {
    return counter == BASE_COUNTER
        ? (long) BASE.getAndAdd(this, amount)
        : (long) STRIPE.getAndAdd(stripes, counter, amount);
  }

  private long read(int counter) {
    return counter == BASE_COUNTER ? base : (long) STRIPE.getVolatile(stripes, counter);
  }
}
