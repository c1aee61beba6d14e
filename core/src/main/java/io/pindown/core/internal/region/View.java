package io.pindown.core.internal.region;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A segment inside a pool's buffer. It is open while the buffer is, and need not be closed. Views
 * of the same bytes share a key, which ends once they and their retained handles are all closed.
 */
public final class View extends AbstractRegion {
  private final MemorySegment segment;

  /** Written under the lock of the registration's {@link RemoteKeys}. */
  volatile @Nullable RemoteKey key;

  // Guarded by this.
  private int retained;
  private boolean closed;

  /** Takes the references of the buffer that contains the segment. */
  public View(References buffer, MemorySegment segment) {
    super(segment.address(), segment.byteSize(), segment.isReadOnly(), true);
    this.segment = segment;
    this.references = buffer;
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
    return references().hasHandles() && segment.scope().isAlive();
  }

  @Override
  View view() {
    return this;
  }

  /** Counts a handle that was retained from this view, or with -1 one that was closed. */
  synchronized void countRetained(int change) {
    retained += change;
    RemoteKey known = key;
    if (closed && retained == 0 && known != null) {
      known.keys.end(known, this);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    countRetained(0);
  }
}
