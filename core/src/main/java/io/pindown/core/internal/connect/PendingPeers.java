package io.pindown.core.internal.connect;

import io.pindown.spi.connect.Incoming;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The peers of one listener that are connecting, or are connected and not yet taken. Their number
 * is bounded. A newcomer waits for a place for as long as one may soon come free, so a burst is
 * served in turn.
 */
final class PendingPeers {
  /** How long an application that takes no peer may keep newcomers waiting. */
  private static final long PATIENCE_NANOS = 1_000_000_000;

  /** How many newcomers may be told at once that the listener is full. */
  private static final int MAX_TURNED_AWAY = 16;

  /** One peer's place. */
  final class Place {
    final Incoming incoming;

    /** Whether the peer is here only to be told that the listener is full. */
    final boolean turnedAway;

    private Place(Incoming incoming, boolean turnedAway) {
      this.incoming = incoming;
      this.turnedAway = turnedAway;
    }

    /** Notes that only the application can free the place. False means that the listener closed. */
    boolean leaveToApplication() {
      synchronized (PendingPeers.this) {
        if (connecting.remove(this)) {
          untaken.add(this);
        }
        changed();
        return !closed;
      }
    }

    /** Frees the place. It may be repeated. */
    void free() {
      synchronized (PendingPeers.this) {
        if (connecting.remove(this) || untaken.remove(this)) {
          changed();
        } else if (refusing.remove(this)) {
          PendingPeers.this.notifyAll();
        }
      }
    }
  }

  private final int limit;
  private final Set<Place> connecting = new HashSet<>();
  private final Set<Place> untaken = new HashSet<>();
  private final Set<Place> refusing = new HashSet<>();
  private long lastChange = System.nanoTime();
  private boolean newcomerWaits;
  private boolean closed;

  PendingPeers(int limit) {
    this.limit = limit;
  }

  private void changed() {
    lastChange = System.nanoTime();
    notifyAll();
  }

  /** Waits for a place for a new peer. It returns null once the listener is closed. */
  synchronized @Nullable Place admit(Incoming incoming) throws InterruptedException {
    newcomerWaits = true;
    try {
      while (!closed) {
        if (connecting.size() + untaken.size() < limit) {
          return add(connecting, new Place(incoming, false));
        }
        long patience = lastChange + PATIENCE_NANOS - System.nanoTime();
        if (patience > 0) {
          TimeUnit.NANOSECONDS.timedWait(this, patience);
        } else if (connecting.isEmpty() && refusing.size() < MAX_TURNED_AWAY) {
          return add(refusing, new Place(incoming, true));
        } else {
          wait();
        }
      }
      return null;
    } finally {
      newcomerWaits = false;
    }
  }

  private static Place add(Set<Place> places, Place place) {
    places.add(place);
    return place;
  }

  synchronized boolean newcomerWaits() {
    return newcomerWaits;
  }

  /** Ends the handshakes that are under way. */
  synchronized void close() {
    closed = true;
    for (Set<Place> places : List.of(connecting, refusing)) {
      places.forEach(place -> place.incoming.close());
    }
    notifyAll();
  }
}
