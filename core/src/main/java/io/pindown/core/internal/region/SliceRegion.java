package io.pindown.core.internal.region;

import java.lang.foreign.MemorySegment;

/**
 * A part of another handle. It asks that handle for the segment and the address each time, so it
 * refuses them whenever the whole does: for a dma-buf, or a pool's buffer that has been closed.
 */
final class SliceRegion extends AbstractRegion {
  private final AbstractRegion whole;
  private final long offset;
  private final long length;
  private final long localAddress;
  private final boolean readOnly;

  /** Whether closing this closes the whole, as it does after {@link #retain()}. */
  private final boolean ownsWhole;

  SliceRegion(AbstractRegion whole, long offset, long length, boolean readOnly, boolean ownsWhole) {
    this.whole = whole;
    this.offset = offset;
    this.length = length;
    this.localAddress = whole.localAddress() + offset;
    this.readOnly = readOnly;
    this.ownsWhole = ownsWhole;
  }

  @Override
  public MemorySegment segment() {
    MemorySegment part = whole.segment().asSlice(offset, length);
    return readOnly ? part.asReadOnly() : part;
  }

  @Override
  public long address() {
    return whole.address() + offset;
  }

  @Override
  public long localAddress() {
    return localAddress;
  }

  @Override
  public long length() {
    return length;
  }

  @Override
  public boolean isReadOnly() {
    return readOnly;
  }

  @Override
  public Registration registration() {
    return whole.registration();
  }

  /** Slices of slices refer to the whole, and so form no chain. */
  @Override
  AbstractRegion newSlice(long start, long bytes) {
    return new SliceRegion(whole, offset + start, bytes, readOnly, false);
  }

  @Override
  public boolean isOpen() {
    return whole.isOpen();
  }

  @Override
  public AbstractRegion retain() {
    AbstractRegion retained = whole.retain();
    try {
      return new SliceRegion(retained, offset, length, readOnly, true);
    } catch (Throwable e) {
      retained.close();
      throw e;
    }
  }

  @Override
  public void hold() {
    whole.hold();
  }

  @Override
  public void releaseHold() {
    whole.releaseHold();
  }

  @Override
  public boolean releaseMayDeregister() {
    return whole.releaseMayDeregister();
  }

  @Override
  public boolean isPooled() {
    return whole.isPooled();
  }

  @Override
  public void close() {
    if (ownsWhole) {
      whole.close();
    }
  }
}
