package io.pindown.core.internal.region;

import java.lang.foreign.MemorySegment;

/** A part of another handle. It owns that handle only if it came from {@link #retain()}. */
final class SliceRegion extends AbstractRegion {
  private final AbstractRegion whole;
  private final MemorySegment segment;
  private final boolean owner;

  SliceRegion(AbstractRegion whole, MemorySegment segment, boolean owner) {
    this.whole = whole;
    this.segment = segment;
    this.owner = owner;
  }

  @Override
  public MemorySegment segment() {
    // A pooled buffer refuses its bytes once they may be another's, and so must its slices.
    var _ = whole.segment();
    return segment;
  }

  @Override
  public Registration registration() {
    return whole.registration();
  }

  @Override
  AbstractRegion whole() {
    return whole;
  }

  @Override
  public boolean isOpen() {
    return whole.isOpen();
  }

  @Override
  public AbstractRegion retain() {
    return new SliceRegion(whole.retain(), segment, true);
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
    if (owner) {
      whole.close();
    }
  }
}
