package io.pindown.core.internal.cache;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** A range of a segment, with one hold on the cache entry that contains it. */
final class CachedRegion extends AbstractRegion {
  private final Slot slot;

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
      Slot slot,
      int counter,
      @Nullable AbstractRegion poolBuffer,
      MemorySegment whole,
      long offset,
      long length) {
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
    return registration().remoteAddressOf(localAddress());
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
    // A cached slot's key is live, which saves a look at the registration.
    if (closed || (!slot.isCached() && !registration().isLive())) {
      throw dead();
    }
    return slot.localKey;
  }

  @Override
  public Registration registration() {
    return slot.entry().registration;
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
      return new CachedRegion(slot, counter, buffer, whole, offset, length);
    } catch (Throwable e) {
      release(slot, counter, buffer);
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
        slot.release(counter);
        throw e;
      }
    }
  }

  /** If another thread has just closed this handle, the counter may have no hold left to add to. */
  private void holdEntry() {
    alive();
    if (!slot.tryRetain(counter)) {
      throw closed();
    }
  }

  @Override
  public void releaseHold() {
    slot.release(counter);
    if (poolBuffer != null) {
      poolBuffer.releaseHold();
    }
  }

  @Override
  public boolean releaseMayDeregister() {
    return (closed && !slot.isCached())
        || (poolBuffer != null && poolBuffer.releaseMayDeregister());
  }

  @Override
  @SuppressWarnings("ReachabilityFenceUsage") // if the release throws, the memory is not needed
  public void close() {
    if (markClosed()) {
      release(slot, counter, poolBuffer);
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
  static void release(Slot slot, int counter, @Nullable AbstractRegion poolBuffer) {
    slot.release(counter);
    if (poolBuffer != null) {
      poolBuffer.close();
    }
  }
}
