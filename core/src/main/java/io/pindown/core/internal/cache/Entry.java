package io.pindown.core.internal.cache;

import io.pindown.core.internal.region.ArenaWatch;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.ref.WeakReference;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A registration in a cache. Its holders are known to its {@link Slot}. */
final class Entry extends IntervalTree.Node<Entry> {
  /** The package's description shows how these follow each other. */
  enum State {
    CACHED,
    WHILE_HELD,
    DROPPED,
    REMOVED
  }

  final Registration registration;

  /** The arena that the entry serves, or {@link Slot#MANAGED}. */
  private final WeakReference<Scope> scope;

  private final EntryIndex index;

  /** The block that stores this entry's slot while it is cached; null if it never was. */
  private final @Nullable SlotBlock block;

  private final int indexInBlock;

  /** The slot, once the block does not have it. */
  private volatile @Nullable Slot ownSlot;

  /** Written under the index's monitor. */
  volatile State state;

  // The ring of cached entries, which allocates nothing. The index's monitor guards it.
  Entry previous = this;
  Entry next = this;

  /** Makes an entry for a slot. Nothing else changes until {@link #occupySlot()}. */
  Entry(
      EntryIndex index,
      Registration registration,
      WeakReference<Scope> scope,
      @Nullable SlotBlock block) {
    super(
        registration.request().address(),
        registration.request().address() + registration.request().length());
    this.index = index;
    this.registration = registration;
    this.scope = scope;
    this.block = block;
    this.indexInBlock = block == null ? 0 : block.nextSlot().indexInBlock();
    this.ownSlot = block == null ? new Slot(Slot.NO_ID) : null;
    this.state = block == null ? State.WHILE_HELD : State.CACHED;
  }

  /** Takes the slot, with one hold for the caller. */
  void occupySlot() {
    if (block != null) {
      block.add(this);
    }
    slot().occupy(this, isPooled() ? Slot.POOLED : scope, block);
  }

  /** Joins a ring, just before one of its entries. */
  void linkBefore(Entry other) {
    previous = other.previous;
    next = other;
    previous.next = this;
    other.previous = this;
  }

  void unlink() {
    previous.next = next;
    next.previous = previous;
    previous = this;
    next = this;
  }

  boolean isPooled() {
    ArenaWatch watch = registration.watch();
    return watch != null && watch.isPooled();
  }

  /** Takes the slot out of its block, stops it from giving new holds, and keeps its hits. */
  void uncacheSlot() {
    Slot slot = slot();
    ownSlot = slot;
    countHits(slot.uncache(this));
    Objects.requireNonNull(block).remove(indexInBlock);
  }

  Slot slot() {
    Slot slot = block == null ? null : block.slot(indexInBlock);
    return slot != null ? slot : Objects.requireNonNull(ownSlot);
  }

  @SuppressWarnings("ReferenceEquality") // a marker
  boolean serves(Scope candidate) {
    // A direct buffer has a new but equal scope each time that it is asked.
    return scope == Slot.MANAGED
        ? !ArenaWatch.isWatchable(candidate)
        : scope.refersTo(candidate) || candidate.equals(scope.get());
  }

  /** Takes a counted hold and counts a hit, if the entry still serves this scope. */
  boolean tryHold(Scope candidate) {
    State now = state;
    if (!serves(candidate) || !registration.isLive()) {
      return false;
    }
    if (now == State.WHILE_HELD && slot().tryJoinHolders()) {
      countHits(1);
      return true;
    }
    return now == State.CACHED && slot().tryHoldCounted();
  }

  void release() {
    slot().release(null, Slot.COUNTED);
  }

  /** Counts hits that the slot does not. */
  void countHits(long hits) {
    index.otherHits.addAndGet(hits);
  }

  boolean isCached() {
    return state == State.CACHED;
  }

  boolean isIdle() {
    return slot().isIdle(index.cells);
  }

  /**
   * Revokes an entry that is not cached, unless it is held. If another thread is revoking it, this
   * waits for that. Call it with no lock held.
   */
  void revokeIfIdle() {
    if (isIdle()) {
      registration.revoke();
      index.remove(this);
    }
  }
}
