package io.pindown.core.internal.cache;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * A range of a segment, with one hold on the cache entry that contains it.
 *
 * <p>A hold on a pool's buffer is taken before the hold on the entry and ends after it, so that the
 * key is gone before the buffer's next user comes.
 */
final class CachedRegion extends AbstractRegion {
  final Slot slot;

  private final long @Nullable [] cells;

  /** Where this handle's hold is noted, or {@link Slot#COUNTED}. */
  private final int cell;

  /** This handle's own hold on the pool's buffer that contains the range, if there is one. */
  final @Nullable AbstractRegion poolBuffer;

  private final MemorySegment whole;
  private final long offset;
  private final long length;

  // Written under the monitor: the compiler can remove a monitor along with a handle that stays in
  // its method, and cannot remove a compare-and-set. The hold ends with the close or with the last
  // transfer, whichever is later.
  private boolean closed;
  private int transfers;

  CachedRegion(
      Slot slot,
      long @Nullable [] cells,
      int cell,
      @Nullable AbstractRegion poolBuffer,
      MemorySegment whole,
      long offset,
      long length) {
    this.slot = slot;
    this.cells = cells;
    this.cell = cell;
    this.poolBuffer = poolBuffer;
    this.whole = whole;
    this.offset = offset;
    this.length = length;
  }

  /** Makes a handle, or else ends the holds that it would have had. */
  static CachedRegion create(
      Slot slot,
      long @Nullable [] cells,
      int cell,
      @Nullable AbstractRegion poolBuffer,
      MemorySegment whole,
      long offset,
      long length) {
    try {
      return new CachedRegion(slot, cells, cell, poolBuffer, whole, offset, length);
    } catch (Throwable e) {
      slot.release(cells, cell);
      if (poolBuffer != null) {
        poolBuffer.close();
      }
      throw e;
    }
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
    alive();
    AbstractRegion buffer = poolBuffer == null ? null : poolBuffer.retain();
    try {
      retainEntry();
    } catch (Throwable e) {
      if (buffer != null) {
        buffer.close();
      }
      throw e;
    }
    return create(slot, cells, Slot.COUNTED, buffer, whole, offset, length);
  }

  private synchronized void retainEntry() {
    if (closed) {
      throw closed();
    }
    slot.retain();
  }

  @Override
  public void hold() {
    alive();
    if (poolBuffer != null) {
      poolBuffer.hold();
    }
    try {
      addTransfer();
    } catch (Throwable e) {
      if (poolBuffer != null) {
        poolBuffer.releaseHold();
      }
      throw e;
    }
  }

  private synchronized void addTransfer() {
    if (closed) {
      throw closed();
    }
    transfers++;
  }

  @Override
  public void releaseHold() {
    endTransfer();
    if (poolBuffer != null) {
      poolBuffer.releaseHold();
    }
  }

  private void endTransfer() {
    boolean last;
    synchronized (this) {
      last = --transfers == 0 && closed;
    }
    if (last) {
      slot.release(cells, cell);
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
    int left = markClosed();
    if (left == 0) {
      slot.release(cells, cell);
    }
    if (left >= 0 && poolBuffer != null) {
      poolBuffer.close();
    }
    // The entry holds its arena weakly, so it is this handle that keeps the memory until now.
    Reference.reachabilityFence(whole);
  }

  /** Returns the number of transfers that still hold it, or -1 if it was closed already. */
  private synchronized int markClosed() {
    int left = closed ? -1 : transfers;
    closed = true;
    return left;
  }
}
