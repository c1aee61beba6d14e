package io.pindown.core.internal.region;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;

/** A handle on a registration of its own, which the last handle to close revokes. */
public final class DirectRegion extends AbstractRegion {
  private final Registration registration;
  private final MemorySegment segment;
  private final AtomicLong handles;
  private volatile boolean closed;

  /** Makes the first handle on a registration of exactly this segment. */
  public DirectRegion(Registration registration, MemorySegment segment) {
    this(registration, segment, new AtomicLong(1));
  }

  private DirectRegion(Registration registration, MemorySegment segment, AtomicLong handles) {
    this.registration = registration;
    this.segment = segment;
    this.handles = handles;
  }

  @Override
  public MemorySegment segment() {
    return segment;
  }

  @Override
  public Registration registration() {
    return registration;
  }

  @Override
  public boolean isOpen() {
    return !closed;
  }

  @Override
  public synchronized AbstractRegion retain() {
    alive();
    handles.incrementAndGet();
    return new DirectRegion(registration, segment, handles);
  }

  @Override
  public void hold() {
    // A count that has reached zero never rises again: the revocation has begun.
    long count;
    do {
      count = handles.get();
      if (closed || count == 0) {
        throw closed();
      }
      if (!registration.isLive()) {
        throw registration.death();
      }
    } while (!handles.compareAndSet(count, count + 1));
  }

  @Override
  public void releaseHold() {
    if (handles.decrementAndGet() == 0) {
      registration.revoke();
    }
  }

  @Override
  public boolean releaseMayDeregister() {
    return closed;
  }

  @Override
  public void close() {
    synchronized (this) {
      if (!closed) {
        closed = true;
        handles.decrementAndGet();
      }
    }
    // Also on a repeated close, so that no closer returns while another is still deregistering.
    if (handles.get() == 0) {
      registration.revoke();
    }
  }
}
