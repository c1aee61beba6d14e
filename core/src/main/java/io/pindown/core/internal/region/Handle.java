package io.pindown.core.internal.region;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What {@code register} and {@code retain} return. */
final class Handle extends AbstractRegion {
  private final Registration registration;

  /** Null for a dma-buf. */
  private final @Nullable MemorySegment segment;

  private final boolean first;
  private volatile boolean closed;

  /** Makes the first handle of a region that is a whole registration. */
  Handle(References references, @Nullable MemorySegment segment, RegionRequest request) {
    super(request.iova(), request.length(), segment != null && segment.isReadOnly(), false);
    this.registration = references.registration;
    this.references = references;
    this.segment = segment;
    this.first = true;
  }

  /** Retains a region, or throws if that is not alive. */
  Handle(AbstractRegion of, References references) {
    super(of.localAddress(), of.length(), of.isReadOnly(), of.isPooled());
    this.registration = of.alive();
    this.references = references;
    this.segment = registration.isDmaBuf() ? null : of.segment();
    this.first = false;
    references.addHandle();
  }

  @Override
  public MemorySegment segment() {
    if (segment == null) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "The region of %s has no segment, since its memory may be on a GPU. Reach its bytes with a transfer, or through the device that exported it."
              .formatted(registration));
    }
    if (isPooled()) {
      alive();
    }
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

  /** Synchronized, so that no caller returns while another is still deregistering. */
  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    if (first) {
      references().closeFirstHandle();
    } else {
      references().closeHandle();
    }
    stopTracking();
  }
}
