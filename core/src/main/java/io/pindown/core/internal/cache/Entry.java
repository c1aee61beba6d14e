package io.pindown.core.internal.cache;

import io.pindown.core.internal.region.ArenaWatch;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/** A registration in a cache. Its holders are counted in its slot: see {@link SlotChunk}. */
final class Entry extends IntervalTree.Node<Entry> {
  /** The package's description shows how these follow each other. */
  enum State {
    CACHED,
    SHARED,
    DROPPED,
    REMOVED
  }

  final Registration registration;
  final SlotChunk chunk;
  final int slot;

  /** The slot's number in the table, or {@link SlotTable#NO_SLOT} if its chunk is private. */
  final int slotNumber;

  /** The slot's tag while the entry is cached. */
  final long tag;

  /** The arena that the entry serves, or {@link SlotChunk#MANAGED}. */
  final WeakReference<Scope> scope;

  /** Whether the bytes are a pool's, so that each region must also hold the pool's buffer. */
  final boolean pooled;

  private final EntryIndex index;

  /** Written under the index's monitor, and only after the slot's tag has been cleared. */
  volatile State state;

  // The rest is guarded by the index's monitor.
  @Nullable Entry previous;
  @Nullable Entry next;

  /** The slot's hits when the eviction last looked at this entry. */
  long hitsSeen;

  boolean slotFreed;

  Entry(
      EntryIndex index,
      Registration registration,
      WeakReference<Scope> scope,
      SlotChunk chunk,
      int slotNumber,
      long tag) {
    super(
        registration.request().address(),
        registration.request().address() + registration.request().length());
    ArenaWatch watch = registration.watch();
    this.index = index;
    this.registration = registration;
    this.scope = scope;
    this.pooled = watch != null && watch.isPooled();
    this.chunk = chunk;
    this.slot = SlotTable.slotOf(slotNumber);
    this.slotNumber = slotNumber;
    this.tag = tag;
    this.state = tag == SlotChunk.NO_TAG ? State.SHARED : State.CACHED;
    this.hitsSeen = chunk.hits(slot);
  }

  @SuppressWarnings("ReferenceEquality") // a marker
  boolean serves(Scope candidate) {
    // A direct buffer has a new but equal scope each time that it is asked.
    return scope == SlotChunk.MANAGED
        ? !ArenaWatch.isWatchable(candidate)
        : scope.refersTo(candidate) || candidate.equals(scope.get());
  }

  /** Takes a hold for the calling thread and counts a hit, if the entry still serves this scope. */
  boolean tryHold(Scope candidate) {
    State now = state;
    return serves(candidate)
        && registration.isLive()
        && (now == State.CACHED
            ? chunk.tryHold(slot, chunk.counterOf(slot), tag)
            : now == State.SHARED && chunk.tryHoldIfInUse(slot));
  }

  /** Ends a hold that the calling thread took. */
  void release() {
    chunk.release(slot, chunk.counterOf(slot));
  }

  boolean isCached() {
    return state == State.CACHED;
  }

  boolean isIdle() {
    return chunk.isIdle(slot);
  }

  /**
   * Revokes the entry unless it is cached or held. If another thread is revoking it, this waits for
   * that. Call it with no lock held.
   */
  void revokeIfIdle() {
    if (!isCached() && isIdle()) {
      registration.revoke();
      index.removeRevoked(this);
    }
  }
}
