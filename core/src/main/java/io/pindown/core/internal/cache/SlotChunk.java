package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.core.internal.region.ArenaWatch;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.WeakReference;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A run of slots. A slot is all that a hit reads and writes of an {@link Entry}: its range, rights,
 * arena and key, and the count of its holders. With many entries, most of a hit's time goes to the
 * processor's cache misses, so slots are packed in arrays and a hit never visits the entry itself.
 *
 * <p>One counter for each slot would move between the caches of the threads that use it. So the
 * count is striped: a slot has a counter in each stripe, and a thread's id chooses its stripe. A
 * hold is released in the counter where it was taken. No counter is ever negative, so reading them
 * one by one cannot miss a hold.
 *
 * <p>A hit and an eviction agree with no lock. The hit adds to a counter and then reads the slot's
 * tag; the eviction clears the tag and then reads the counters. At least one sees the other, and
 * the last to leave revokes. A tag is never used twice, so a hit also notices if the slot was given
 * to another entry meanwhile.
 */
final class SlotChunk {
  /** What {@link #tryHold(int, MemorySegment, long, long, Access)} returns for no hold. */
  static final int NO_COUNTER = -1;

  /** The tag of a slot that is free, or whose entry is not cached. */
  static final long NO_TAG = 0;

  /** In place of an arena: the slot serves any memory of unknown lifetime, which is managed. */
  static final WeakReference<Scope> MANAGED = new WeakReference<>(null);

  /** Twice the processors, so that threads with near ids seldom share a stripe; a power of two. */
  static final int STRIPES =
      Math.min(16, Integer.highestOneBit(4 * Runtime.getRuntime().availableProcessors() - 1));

  // The words of a slot. A free slot keeps the number of the next free one as its start.
  private static final int TAG = 0;
  private static final int START = 1;
  private static final int END = 2;
  private static final int LOCAL_KEY = 3;
  private static final int SLOT_WORDS = 4;

  /** A tag has a serial number above these bits, and in them the rights and a bit that is set. */
  private static final int TAG_BITS = 5;

  /** A cache line, between the stripes. */
  private static final int PADDING = 8;

  // A counter has holds in its low 32 bits and hits in its high 32, so one atomic add counts both.
  private static final long HOLD = 1;
  private static final long HIT = 1L << 32;

  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);
  private static final VarHandle ENTRY = MethodHandles.arrayElementVarHandle(Entry[].class);

  /** The words of every slot, and then the stripes of counters. */
  private final long[] words;

  private final @Nullable WeakReference<Scope>[] scopes;
  private final @Nullable Entry[] entries;
  private final int firstCounter;
  private final int stripeLength;
  private final int stripeMask;

  /** The cache's hits that are in no counter of its {@link SlotTable}. */
  private final AtomicLong otherHits;

  @SuppressWarnings({"unchecked", "rawtypes"}) // an array of a generic type
  SlotChunk(int slots, int stripes, AtomicLong otherHits) {
    this.firstCounter = slots * SLOT_WORDS + PADDING;
    this.stripeLength = slots + PADDING;
    this.stripeMask = stripes - 1;
    this.words = new long[firstCounter + stripes * stripeLength];
    this.scopes = new WeakReference[slots];
    this.entries = new Entry[slots];
    this.otherHits = otherHits;
  }

  /** Returns a tag, given a serial number that the cache has not used. */
  static long tag(long serial, Access access) {
    return serial << TAG_BITS | EntryIndex.RIGHTS | access.bits();
  }

  /**
   * Takes a hold if the slot serves a range of the segment with these rights.
   *
   * @return the counter of the hold, or {@link #NO_COUNTER}
   */
  int tryHold(int slot, MemorySegment segment, long start, long length, Access access) {
    int at = slot * SLOT_WORDS;
    long tag = (long) WORD.getAcquire(words, at + TAG);
    if ((tag & ((1 << TAG_BITS) - 1)) != tag(0, access)
        || start < words[at + START]
        || length > words[at + END] - start
        || !serves(scopes[slot], segment)) {
      return NO_COUNTER;
    }
    int counter = counterOf(slot);
    return tryHold(slot, counter, tag) ? counter : NO_COUNTER;
  }

  @SuppressWarnings("ReferenceEquality") // a marker
  private static boolean serves(@Nullable WeakReference<Scope> scope, MemorySegment segment) {
    return scope != null
        && (scope.refersTo(segment.scope())
            || (scope == MANAGED
                && segment.isNative()
                && !ArenaWatch.isWatchable(segment.scope())));
  }

  /** Takes a hold and counts a hit, unless the slot has lost this tag. */
  boolean tryHold(int slot, int counter, long tag) {
    long before = (long) WORD.getAndAdd(words, counter, HIT + HOLD);
    return (before >= 0 && tagOf(slot) == tag) || finishRareHold(slot, counter, tag);
  }

  private boolean finishRareHold(int slot, int counter, long tag) {
    // The hits may have reached the sign bit. Move that bit out before they can wrap.
    long before = (long) WORD.getAndBitwiseAnd(words, counter, Long.MAX_VALUE);
    otherHits.addAndGet((before & Long.MIN_VALUE) >>> 32);
    if (tagOf(slot) == tag) {
      return true;
    }
    otherHits.decrementAndGet();
    release(slot, counter);
    return false;
  }

  /** In a chunk of one stripe, takes a hold and counts a hit, but only beside another hold. */
  boolean tryHoldIfInUse(int slot) {
    boolean held = tryRetain(counterOf(slot));
    if (held) {
      otherHits.incrementAndGet();
    }
    return held;
  }

  /** Adds a hold to a counter, unless it has none. */
  boolean tryRetain(int counter) {
    for (long value = read(counter); (int) value != 0; value = read(counter)) {
      if (WORD.compareAndSet(words, counter, value, value + HOLD)) {
        return true;
      }
    }
    return false;
  }

  /** Ends a hold. It may deregister, so call it with no lock held. */
  void release(int slot, int counter) {
    var _ = (long) WORD.getAndAdd(words, counter, -HOLD);
    if (tagOf(slot) == NO_TAG) {
      Entry entry = entryIfAny(slot);
      if (entry != null) {
        entry.revokeIfIdle();
      }
    }
  }

  /** Returns the calling thread's counter of a slot. */
  int counterOf(int slot) {
    return counterOf(slot, (int) Thread.currentThread().threadId() & stripeMask);
  }

  private int counterOf(int slot, int stripe) {
    return firstCounter + stripe * stripeLength + slot;
  }

  long tagOf(int slot) {
    return read(slot * SLOT_WORDS + TAG);
  }

  long localKey(int slot) {
    return (long) WORD.getAcquire(words, slot * SLOT_WORDS + LOCAL_KEY);
  }

  /** Returns the entry of a slot that the caller holds. */
  Entry entry(int slot) {
    return Objects.requireNonNull(entries[slot]);
  }

  @Nullable Entry entryIfAny(int slot) {
    return (Entry) ENTRY.getAcquire(entries, slot);
  }

  boolean isIdle(int slot) {
    int holds = 0;
    for (int stripe = 0; stripe <= stripeMask; stripe++) {
      holds |= (int) read(counterOf(slot, stripe));
    }
    return holds == 0;
  }

  /** Returns the hits of every entry that the slot has had, since counters are never reset. */
  long hits(int slot) {
    long hits = 0;
    for (int stripe = 0; stripe <= stripeMask; stripe++) {
      hits += read(counterOf(slot, stripe)) >>> 32;
    }
    return hits;
  }

  int size() {
    return entries.length;
  }

  /**
   * Gives a free slot to an entry, with one hold for the calling thread.
   *
   * @param scope what a hit must match, or null if a hit must go through the entry
   */
  void occupy(int slot, Entry entry, @Nullable WeakReference<Scope> scope) {
    int at = slot * SLOT_WORDS;
    var _ = (long) WORD.getAndAdd(words, counterOf(slot), HOLD);
    words[at + START] = entry.start;
    words[at + END] = entry.end;
    words[at + LOCAL_KEY] = entry.registration.localKey();
    scopes[slot] = scope;
    ENTRY.setRelease(entries, slot, entry);
    WORD.setVolatile(words, at + TAG, entry.tag);
  }

  /** Stops the slot from giving new holds. */
  void clearTag(int slot) {
    WORD.setVolatile(words, slot * SLOT_WORDS + TAG, NO_TAG);
  }

  /** Empties a slot that has no tag, and links it to the next free one. */
  void free(int slot, int nextFree) {
    words[slot * SLOT_WORDS + START] = nextFree;
    scopes[slot] = null;
    entries[slot] = null;
  }

  int nextFree(int slot) {
    return (int) words[slot * SLOT_WORDS + START];
  }

  private long read(int word) {
    return (long) WORD.getVolatile(words, word);
  }
}
