package io.pindown.core.internal.region;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** What {@code register} and {@code retain} return, and a pool's view of a segment. */
public final class Handle extends AbstractRegion {
  enum Kind {
    FIRST,
    RETAINED,
    /** Not counted: it is open while another handle is. */
    VIEW
  }

  private final Registration registration;

  /** Null for a dma-buf. */
  private final @Nullable MemorySegment segment;

  private final Kind kind;

  private volatile boolean closed;

  Handle(
      References references,
      @Nullable MemorySegment segment,
      long localAddress,
      long length,
      boolean pooled,
      Kind kind) {
    super(localAddress, length, segment != null && segment.isReadOnly(), pooled);
    this.registration = references.registration;
    this.segment = segment;
    this.kind = kind;
    this.references = references;
  }

  /** Returns a view of a segment inside a pool's buffer. Closing it does nothing. */
  public static AbstractRegion view(References buffer, MemorySegment segment) {
    return new Handle(buffer, segment, segment.address(), segment.byteSize(), true, Kind.VIEW);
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
    return kind != Kind.VIEW
        ? !closed
        : references().hasHandles() && (segment == null || segment.scope().isAlive());
  }

  /** Synchronized, so that no caller returns while another is still deregistering. */
  @Override
  public synchronized void close() {
    if (kind != Kind.VIEW && !closed) {
      closed = true;
      if (kind == Kind.FIRST) {
        references().closeFirstHandle();
      } else {
        references().closeHandle();
      }
      stopTracking();
    }
  }
}
