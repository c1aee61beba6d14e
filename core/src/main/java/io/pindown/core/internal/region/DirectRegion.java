package io.pindown.core.internal.region;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A handle on a whole registration, which is revoked when its last handle and hold have ended. */
final class DirectRegion extends AbstractRegion {
  private static final long ONE_HANDLE = 1L << 32;

  private final Registration registration;

  /** Null for a dma-buf. */
  private final @Nullable MemorySegment segment;

  private final long localAddress;
  private final long length;
  private final boolean readOnly;

  /** Shared by all handles. The upper half counts the open handles, and the lower the holds. */
  private final AtomicLong uses;

  private volatile boolean closed;

  /** Makes the first handle. */
  DirectRegion(Registration registration, @Nullable MemorySegment segment) {
    this(registration, segment, new AtomicLong(ONE_HANDLE));
  }

  private DirectRegion(
      Registration registration, @Nullable MemorySegment segment, AtomicLong uses) {
    this.registration = registration;
    this.segment = segment;
    this.localAddress = registration.request().iova();
    this.length = registration.request().length();
    this.readOnly = segment != null && segment.isReadOnly();
    this.uses = uses;
  }

  @Override
  public MemorySegment segment() {
    if (segment == null) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "The region of %s has no segment, since its memory may be on a GPU. Reach its bytes with a transfer, or through the device that exported it."
              .formatted(registration));
    }
    return segment;
  }

  @Override
  public long address() {
    return registration.remoteAddressOf(registration.request().address());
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
    return registration;
  }

  @Override
  public boolean isOpen() {
    return !closed;
  }

  @Override
  public synchronized AbstractRegion retain() {
    alive();
    AbstractRegion second = new DirectRegion(registration, segment, uses);
    uses.addAndGet(ONE_HANDLE);
    return second;
  }

  @Override
  public void hold() {
    // A count that has reached zero never rises again: the revocation has begun.
    long count;
    do {
      count = uses.get();
      if (closed || count == 0) {
        throw closed();
      }
      if (!registration.isLive()) {
        throw registration.death();
      }
    } while (!uses.compareAndSet(count, count + 1));
  }

  @Override
  public void releaseHold() {
    if (uses.decrementAndGet() == 0) {
      registration.revoke();
    }
  }

  @Override
  public boolean releaseMayDeregister() {
    return closed;
  }

  @Override
  public boolean tellsOfClose() {
    return true;
  }

  @Override
  public void close() {
    synchronized (this) {
      if (!closed) {
        closed = true;
        if (uses.addAndGet(-ONE_HANDLE) < ONE_HANDLE) {
          registration.needsClosing = false;
        }
      }
    }
    registration.handleClosed();
    // Also on a repeated close, so that no closer returns while another is still deregistering.
    if (uses.get() == 0) {
      registration.revoke();
    }
  }
}
