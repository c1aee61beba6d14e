package io.pindown.core.internal.cache;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.References;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A range of a segment, with one hold on the cache entry that contains it. Once the region has
 * {@link References}, they own that hold.
 */
final class CachedRegion extends AbstractRegion {
  final Slot slot;

  private final long @Nullable [] cells;

  /** Where the hold is recorded, or {@link Slot#COUNTED}. */
  private final int cell;

  private final MemorySegment whole;

  // Written under the monitor: the compiler can remove a monitor along with a handle that stays in
  // its method, and cannot remove a compare-and-set.
  private boolean closed;

  CachedRegion(
      Slot slot,
      long @Nullable [] cells,
      int cell,
      @Nullable References references,
      MemorySegment whole,
      long offset,
      long length) {
    super(whole.address() + offset, length, whole.isReadOnly(), false);
    this.slot = slot;
    this.cells = cells;
    this.cell = cell;
    this.whole = whole;
    if (references != null) {
      this.references = references;
    }
  }

  /** Makes a handle, or else ends the hold that it would have had. */
  static CachedRegion create(
      Slot slot,
      long @Nullable [] cells,
      int cell,
      @Nullable References references,
      MemorySegment whole,
      long offset,
      long length) {
    try {
      return new CachedRegion(slot, cells, cell, references, whole, offset, length);
    } catch (Throwable e) {
      release(slot, cells, cell, references);
      throw e;
    }
  }

  /** Keeps a pool from giving the bytes to another user. If it throws, nothing has changed. */
  void holdPoolBuffer() {
    EntryReferences own = new EntryReferences(slot, cells, cell);
    own.poolBuffer =
        Objects.requireNonNull(own.registration.watch()).holdPoolBuffer(segment(), slot.access);
    references = own;
  }

  @Nullable References presentReferences() {
    return references;
  }

  @Override
  protected synchronized References findReferences() {
    if (closed) {
      throw closed();
    }
    if (references == null) {
      references = new EntryReferences(slot, cells, cell);
    }
    return references;
  }

  @Override
  public MemorySegment segment() {
    return length() == whole.byteSize()
        ? whole
        : whole.asSlice(localAddress() - whole.address(), length());
  }

  @Override
  public long localKey() {
    // A cached slot's key is live, which saves a look at the registration.
    if (closed || !slot.isCached()) {
      alive();
    }
    return slot.localKey;
  }

  @Override
  public Registration registration() {
    References known = references;
    return known != null ? known.registration : slot.entry().registration;
  }

  @Override
  public boolean isOpen() {
    return !closed;
  }

  @Override
  @SuppressWarnings("ReachabilityFenceUsage") // if the release throws, the memory is not needed
  public void close() {
    if (markClosed() || references != null) {
      release(slot, cells, cell, references);
      stopTracking();
    }
    // The entry holds its arena weakly, so it is this handle that keeps the memory until now.
    Reference.reachabilityFence(whole);
  }

  private synchronized boolean markClosed() {
    boolean first = !closed;
    closed = true;
    return first;
  }

  private static void release(
      Slot slot, long @Nullable [] cells, int cell, @Nullable References references) {
    if (references == null) {
      slot.release(cells, cell);
    } else {
      references.closeFirstHandle();
    }
  }

  private static final class EntryReferences extends References {
    private final Slot slot;
    private final long @Nullable [] cells;
    private final int cell;
    private @Nullable References poolBuffer;

    EntryReferences(Slot slot, long @Nullable [] cells, int cell) {
      super(slot.entry().registration);
      this.slot = slot;
      this.cells = cells;
      this.cell = cell;
    }

    @Override
    protected void free() {
      // In this order, a shared key is dead before the buffer has its next user.
      slot.release(cells, cell);
      if (poolBuffer != null) {
        poolBuffer.releaseHold();
      }
    }
  }
}
