package io.pindown.core.internal.region;

import io.pindown.RemoteRegion;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A segment inside a pool's buffer. It is open while the buffer is, and need not be closed. Views
 * of the same bytes share a key, which ends once they and their retained handles are all closed.
 */
public final class View extends AbstractRegion {
  private final MemorySegment segment;

  /** Whether it was made when only retained views kept the bytes. It then lasts as they do. */
  private final boolean afterClose;

  /** Guarded by the buffer's {@link Views}. */
  Views.@Nullable Shared shared;

  public View(References buffer, MemorySegment segment) {
    super(segment.address(), segment.byteSize(), segment.isReadOnly(), true);
    this.segment = segment;
    this.references = buffer;
    this.afterClose = !buffer.hasHandles();
  }

  @Override
  public MemorySegment segment() {
    alive();
    return segment;
  }

  @Override
  public Registration registration() {
    return references().registration;
  }

  @Override
  public boolean isOpen() {
    References buffer = references();
    return (afterClose ? buffer.isOpen() : buffer.hasHandles()) && segment.scope().isAlive();
  }

  @Override
  RemoteRegion key(RemoteKeys keys) {
    return keys.keyOf(references().views().keyOwnerOf(this), localAddress(), length());
  }

  @Override
  public AbstractRegion retain() {
    return references().views().retain(this);
  }

  @Override
  public void close() {
    Views views = references().views;
    if (views != null) {
      views.leave(this);
    }
  }
}
