package io.pindown.core.internal.cache;

import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;

/**
 * One hold on a cache entry. The flag is under the monitor because the compiler can remove a
 * monitor along with a handle that does not escape, and cannot remove a compare-and-set.
 */
final class CachedRegion extends AbstractRegion {
  private static final int CLOSED = Seat.NONE;

  private final Seat seat;
  private final MemorySegment segment;

  /** Where the hold is counted, or {@link #CLOSED}. */
  private int cell;

  /** Where the holds of transfers are counted. */
  private final int holdCell;

  CachedRegion(Seat seat, int cell, MemorySegment segment) {
    this.seat = seat;
    this.cell = cell;
    this.holdCell = cell;
    this.segment = segment;
  }

  @Override
  public MemorySegment segment() {
    return segment;
  }

  @Override
  public long localAddress() {
    return segment.address();
  }

  /** The copy in the seat saves the cache miss of a look at the registration. */
  @Override
  public long localKey() {
    if (!isOpen()) {
      throw closed();
    }
    if (!seat.isKept() && !seat.entry().registration.isLive()) {
      throw seat.entry().registration.death();
    }
    return seat.localKey;
  }

  @Override
  public Registration registration() {
    return seat.entry().registration;
  }

  @Override
  public synchronized boolean isOpen() {
    return cell != CLOSED;
  }

  @Override
  public synchronized AbstractRegion retain() {
    alive();
    seat.retain(cell);
    return new CachedRegion(seat, cell, segment);
  }

  @Override
  @SuppressWarnings("ReachabilityFenceUsage") // a release does not throw
  public void close() {
    int held = take();
    if (held != CLOSED) {
      seat.release(held);
    }
    // The entry holds its arena weakly, so it is this handle that keeps the memory until now.
    Reference.reachabilityFence(segment);
  }

  @Override
  public synchronized void hold() {
    alive();
    seat.retain(holdCell);
  }

  @Override
  public void releaseHold() {
    seat.release(holdCell);
  }

  @Override
  public boolean releaseMayDeregister() {
    return !seat.isKept();
  }

  private synchronized int take() {
    int held = cell;
    cell = CLOSED;
    return held;
  }
}
