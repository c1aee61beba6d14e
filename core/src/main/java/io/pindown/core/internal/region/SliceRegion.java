package io.pindown.core.internal.region;

import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;

/**
 * A part of another handle. It asks that handle for the segment each time, so it refuses it
 * whenever the whole does: for a dma-buf, or a pool's buffer that has been closed.
 */
final class SliceRegion extends AbstractRegion {
  /** Never a slice, so that slices of slices form no chain. */
  private final AbstractRegion whole;

  /** Whether closing this closes the whole, as it does after {@link #retain()}. */
  private final boolean ownsWhole;

  SliceRegion(AbstractRegion of, long offset, long length, boolean ownsWhole) {
    super(of.localAddress() + offset, length, of.isReadOnly(), of.isPooled());
    this.whole = of instanceof SliceRegion slice ? slice.whole : of;
    this.ownsWhole = ownsWhole;
  }

  private long offset() {
    return localAddress() - whole.localAddress();
  }

  @Override
  public MemorySegment segment() {
    return whole.segment().asSlice(offset(), length());
  }

  @Override
  public Registration registration() {
    return whole.registration();
  }

  @Override
  public boolean isOpen() {
    return whole.isOpen();
  }

  @Override
  protected References findReferences() {
    return whole.references();
  }

  @Override
  RemoteRegion key(RemoteKeys keys) {
    return whole.key(keys).slice(offset(), length());
  }

  @Override
  public AbstractRegion retain() {
    AbstractRegion retained = whole.retain();
    try {
      return new SliceRegion(retained, offset(), length(), true);
    } catch (Throwable e) {
      retained.close();
      throw e;
    }
  }

  @Override
  public void close() {
    if (ownsWhole) {
      whole.close();
    }
  }
}
