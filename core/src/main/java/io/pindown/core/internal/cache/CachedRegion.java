package io.pindown.core.internal.cache;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** A range of a segment, with one hold on the cache entry that contains it. */
final class CachedRegion extends AbstractRegion {
  private final Entry entry;

  // The entry has these two as well, but a hit must not wait for it to be loaded from memory.
  private final SlotChunk chunk;
  private final int slot;

  /** Where this handle's hold is counted, and those of its transfers. */
  private final int counter;

  /** This handle's own hold on the pool's buffer that contains the range, if there is one. */
  private final @Nullable AbstractRegion poolBuffer;

  private final MemorySegment whole;
  private final long offset;
  private final long length;

  /**
   * Set under the monitor, and not volatile: the compiler can remove a monitor along with a handle
   * that stays in its method, and cannot remove a compare-and-set. A stale read does no harm: see
   * {@link #holdEntry()}.
   */
  private boolean closed;

  CachedRegion(
      SlotChunk chunk,
      int slot,
      int counter,
      @Nullable AbstractRegion poolBuffer,
      MemorySegment whole,
      long offset,
      long length) {
    this.entry = chunk.entry(slot);
    this.chunk = chunk;
    this.slot = slot;
    this.counter = counter;
    this.poolBuffer = poolBuffer;
    this.whole = whole;
    this.offset = offset;
    this.length = length;
  }

  @Override
  public MemorySegment segment() {
    return length == whole.byteSize() ? whole : whole.asSlice(offset, length);
  }

  @Override
  public long address() {
    return entry.registration.remoteAddressOf(localAddress());
  }

  @Override
  public long localAddress() {
    return whole.address() + offset;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public boolean isReadOnly() {
    return whole.isReadOnly();
  }

  @Override
  public long localKey() {
    // The key comes first: once this handle is closed, the slot may be another entry's.
    long key = chunk.localKey(slot);
    if (closed) {
      throw closed();
    }
    if (chunk.tagOf(slot) == SlotChunk.NO_TAG && !entry.registration.isLive()) {
      throw entry.registration.death();
    }
    return key;
  }

  @Override
  public Registration registration() {
    return entry.registration;
  }

  @Override
  public boolean isOpen() {
    return !closed;
  }

  @Override
  public AbstractRegion retain() {
    holdEntry();
    AbstractRegion buffer = null;
    try {
      buffer = poolBuffer == null ? null : poolBuffer.retain();
      return new CachedRegion(chunk, slot, counter, buffer, whole, offset, length);
    } catch (Throwable e) {
      release(chunk, slot, counter, buffer);
      throw e;
    }
  }

  @Override
  public void hold() {
    holdEntry();
    if (poolBuffer != null) {
      try {
        poolBuffer.hold();
      } catch (Throwable e) {
        chunk.release(slot, counter);
        throw e;
      }
    }
  }

  /** If another thread closes this handle meanwhile, the slot can be idle or another entry's. */
  @SuppressWarnings("ReferenceEquality")
  private void holdEntry() {
    alive();
    if (!chunk.tryRetain(counter)) {
      throw closed();
    }
    if (chunk.entryIfAny(slot) != entry) {
      chunk.release(slot, counter);
      throw closed();
    }
  }

  @Override
  public void releaseHold() {
    chunk.release(slot, counter);
    if (poolBuffer != null) {
      poolBuffer.releaseHold();
    }
  }

  @Override
  public boolean releaseMayDeregister() {
    return (closed && chunk.tagOf(slot) == SlotChunk.NO_TAG)
        || (poolBuffer != null && poolBuffer.releaseMayDeregister());
  }

  @Override
  @SuppressWarnings("ReachabilityFenceUsage") // if the release throws, the memory is not needed
  public void close() {
    if (markClosed()) {
      release(chunk, slot, counter, poolBuffer);
    }
    // The entry holds its arena weakly, so it is this handle that keeps the memory until now.
    Reference.reachabilityFence(whole);
  }

  private synchronized boolean markClosed() {
    boolean wasOpen = !closed;
    closed = true;
    return wasOpen;
  }

  /**
   * Ends a handle's holds: the entry's first, so that its key is gone before a pool's next user.
   */
  static void release(SlotChunk chunk, int slot, int counter, @Nullable AbstractRegion poolBuffer) {
    chunk.release(slot, counter);
    if (poolBuffer != null) {
      poolBuffer.close();
    }
  }
}
