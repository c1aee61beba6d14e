package io.pindown.core.internal.connect;

import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The peers of one listener that are connecting, or are connected and not yet taken. Their number
 * is bounded, and silent ones give way to newcomers, so that they cannot shut others out.
 */
final class PendingPeers {
  /**
   * How long a peer may be silent before it can lose its place, and how long newcomers wait for a
   * place.
   */
  private static final long PATIENCE_NANOS = 200_000_000;

  /** One peer's place. */
  final class Place {
    final ControlSocket socket;
    private final long since = System.nanoTime();

    private Place(ControlSocket socket) {
      this.socket = socket;
    }

    /** Notes that the peer has introduced itself. */
    void spoke() {
      synchronized (PendingPeers.this) {
        silent.remove(this);
      }
    }

    /** Notes that the handshake is over, so that closing the listener leaves the socket alone. */
    void connected() {
      synchronized (PendingPeers.this) {
        connecting.remove(this);
      }
    }

    /** Frees the place. It may be repeated. */
    void free() {
      synchronized (PendingPeers.this) {
        silent.remove(this);
        connecting.remove(this);
        if (all.remove(this)) {
          full = false;
          PendingPeers.this.notifyAll();
        }
      }
    }
  }

  private final int limit;
  private final Set<Place> all = new HashSet<>();
  private final Set<Place> connecting = new HashSet<>();

  /** Oldest first. */
  private final LinkedHashSet<Place> silent = new LinkedHashSet<>();

  /** Whether a newcomer has waited in vain and no place has been freed since. */
  private boolean full;

  private boolean closed;

  PendingPeers(int limit) {
    this.limit = limit;
  }

  /**
   * Finds a place for a new peer, or returns null. A burst of good peers waits a moment for the
   * earlier ones.
   */
  synchronized @Nullable Place admit(ControlSocket socket) throws InterruptedException {
    long deadline = System.nanoTime() + PATIENCE_NANOS;
    while (!closed && all.size() >= limit) {
      long now = System.nanoTime();
      long until = silent.isEmpty() ? deadline : silent.getFirst().since + PATIENCE_NANOS;
      if (!silent.isEmpty() && now - until >= 0) {
        Place oldest = silent.getFirst();
        oldest.free();
        oldest.socket.refuseAtOnce("the listener is full, and this client had sent nothing");
      } else if (silent.isEmpty() && (full || now - until >= 0)) {
        full = true;
        return null;
      } else {
        TimeUnit.NANOSECONDS.timedWait(this, until - now);
      }
    }
    if (closed) {
      return null;
    }
    Place place = new Place(socket);
    try {
      all.add(place);
      connecting.add(place);
      silent.add(place);
    } catch (OutOfMemoryError e) {
      place.free();
      throw e;
    }
    return place;
  }

  /** Ends the handshakes that are under way. */
  synchronized void close() {
    closed = true;
    connecting.forEach(place -> place.socket.close());
    notifyAll();
  }
}
