package io.pindown.core.internal.region;

import io.pindown.core.internal.call.Cleanup;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The keys and retained handles of one pooled buffer's views. They are counted apart from the
 * buffer's own, so that a retained view keeps the bytes, and no key but that of its own range. The
 * monitor is held while a key is revoked, and not while one is made, which may evict.
 */
final class Views {
  private record Range(long address, long length) {}

  private final References buffer;
  private final Map<Range, Shared> byRange = new ConcurrentHashMap<>();
  private int allRetained;

  Views(References buffer) {
    this.buffer = buffer;
  }

  /** Returns what has the view's key, or throws if the view is not alive. */
  synchronized References keyOwnerOf(View view) {
    Shared shared = join(view);
    shared.keyed = true;
    return shared;
  }

  synchronized Handle retain(View view) {
    return new Handle(view, join(view));
  }

  private Shared join(View view) {
    view.alive();
    if (view.shared != null && view.shared.hasHandles()) {
      return view.shared;
    }
    Range range = new Range(view.localAddress(), view.length());
    Shared shared = byRange.get(range);
    if (shared == null || !shared.hasHandles()) {
      shared = new Shared(range, view);
      try {
        byRange.put(range, shared);
        buffer.hold();
      } catch (Throwable e) {
        byRange.remove(range);
        throw e;
      }
    }
    shared.openViews++;
    view.shared = shared;
    return shared;
  }

  synchronized void leave(View view) {
    Shared shared = view.shared;
    if (shared != null) {
      view.shared = null;
      shared.openViews--;
      shared.endIfUnused();
    }
  }

  /** Ends the keys that a close of the buffer has left unused. False if one may still work. */
  synchronized boolean endUnused() {
    return Cleanup.run("close the views of a buffer", this, Views::endEachIfUnused)
        || buffer.registration.revoke(Death.KEY_STUCK);
  }

  private void endEachIfUnused() {
    byRange.values().forEach(Shared::endIfUnused);
  }

  /** What the views of one range share. It has a hold on the buffer. */
  final class Shared extends References {
    private final Range range;
    private final View first;
    private long openViews;
    private int retained;

    private Shared(Range range, View first) {
      super(buffer.registration);
      this.range = range;
      this.first = first;
    }

    @Override
    void addHandle() {
      synchronized (Views.this) {
        requireAlive();
        if (allRetained == 0) {
          buffer.addRetainedViews();
        }
        allRetained++;
        retained++;
      }
    }

    @Override
    void closeHandle() {
      synchronized (Views.this) {
        retained--;
        if (--allRetained == 0) {
          buffer.endRetainedViews();
        }
        endIfUnused();
        var _ = buffer.isOpen() || endUnused();
      }
    }

    private void endIfUnused() {
      if (retained == 0 && !(keyed && openViews > 0 && first.isOpen())) {
        closeFirstHandle();
        byRange.remove(range, this);
      }
    }

    @Override
    protected void free() {
      buffer.releaseHold();
    }
  }
}
