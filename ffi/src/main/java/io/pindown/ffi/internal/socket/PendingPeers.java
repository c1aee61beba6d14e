package io.pindown.ffi.internal.socket;

import static io.pindown.ffi.internal.socket.HandshakeThreads.THREADS;

import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.Incoming;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes the peers of one listener, and starts a thread for each. The number of those that are
 * connecting, or are connected and not yet taken, is bounded. A newcomer waits for a place for as
 * long as one may soon come free, so a burst is served in turn.
 */
public final class PendingPeers implements AutoCloseable {
  /** How long newcomers wait while no peer gets connected or taken. */
  private static final long PATIENCE_NANOS = 1_000_000_000;

  /** The pause after a failed accept, as when the process has no free descriptor. */
  private static final long RETRY_NANOS = 100_000_000;

  /** How many newcomers may be told at once that the listener is full. */
  private static final int MAX_TURNED_AWAY = 16;

  private final DriverListener listener;
  private final int limit;
  private final Thread thread = HandshakeThreads.named("pindown-listener").unstarted(this::takeAll);
  private final Consumer<Place> handshake;
  private final Consumer<Throwable> warn;

  // Guarded by this object's monitor.
  private final Set<Place> connecting = new HashSet<>();
  private final Set<Place> untaken = new HashSet<>();
  private long lastProgress = System.nanoTime();
  private boolean newcomerWaits;
  private volatile boolean closed;

  public final class Place {
    public final Incoming incoming;

    /** Whether the peer is here only to be told that the listener is full. */
    public final boolean turnedAway = untaken.size() >= limit;

    private Place(Incoming incoming) {
      this.incoming = incoming;
    }

    /** Notes that only the application can free the place. False means that the listener closed. */
    public boolean leaveToApplication() {
      synchronized (PendingPeers.this) {
        if (connecting.remove(this)) {
          untaken.add(this);
        }
        lastProgress = System.nanoTime();
        PendingPeers.this.notifyAll();
        return !closed;
      }
    }

    /** Frees the place. It may be repeated. */
    public void free() {
      synchronized (PendingPeers.this) {
        if (!connecting.remove(this) && untaken.remove(this)) {
          lastProgress = System.nanoTime();
        }
        PendingPeers.this.notifyAll();
      }
    }
  }

  /**
   * Takes over the listener. Call {@link #start} next.
   *
   * @param handshake runs for each peer on a thread of its own, and sees to it that the place is
   *     freed
   * @param warn is told when taking peers starts to fail
   */
  public PendingPeers(
      DriverListener listener, int limit, Consumer<Place> handshake, Consumer<Throwable> warn) {
    this.listener = listener;
    this.limit = limit;
    this.handshake = handshake;
    this.warn = warn;
  }

  /** Runs the owner's last step and starts to accept. If either throws, the listener is closed. */
  public void start(Runnable lastStep) {
    try {
      lastStep.run();
      thread.start();
    } catch (Throwable e) {
      close();
      throw e;
    }
  }

  public InetSocketAddress address() {
    return listener.address();
  }

  private void takeAll() {
    boolean failing = false;
    while (!closed) {
      try {
        take(listener.next());
        failing = false;
      } catch (IOException | InterruptedException | RuntimeException | Error e) {
        try {
          if (!closed && !failing) {
            warn.accept(e);
          }
        } catch (RuntimeException | Error _) {
          // Logging needs the heap or the descriptor that has run out.
        }
        failing = true;
        LockSupport.parkNanos(closed ? 0 : RETRY_NANOS);
      }
    }
  }

  private void take(Incoming incoming) throws InterruptedException {
    Place place = null;
    try {
      Place given = awaitPlace(incoming);
      place = given;
      if (given == null) {
        incoming.close();
      } else {
        incoming.giveWayIf(this::isStuck);
        THREADS.execute(() -> handshake.accept(given));
      }
    } catch (Throwable e) {
      try (incoming) {
        if (place != null) {
          place.free();
        }
        incoming.reject("the server is short of threads or memory");
      }
      throw e;
    }
  }

  /** Returns null once the listener is closed. */
  private synchronized @Nullable Place awaitPlace(Incoming incoming) throws InterruptedException {
    newcomerWaits = true;
    try {
      while (!closed) {
        boolean turnsAway =
            untaken.size() >= limit && isStuck() && connecting.size() < MAX_TURNED_AWAY;
        if (turnsAway || connecting.size() + untaken.size() < limit) {
          Place place = new Place(incoming);
          connecting.add(place);
          return place;
        }
        TimeUnit.NANOSECONDS.timedWait(this, PATIENCE_NANOS / 10);
      }
      return null;
    } finally {
      newcomerWaits = false;
    }
  }

  /** Returns whether a newcomer waits, and the peers before it have stopped getting through. */
  private synchronized boolean isStuck() {
    return newcomerWaits && System.nanoTime() - lastProgress >= PATIENCE_NANOS;
  }

  /** Frees the port, and ends the handshakes that are under way. It may be repeated. */
  @Override
  public void close() {
    closed = true;
    listener.close();
    synchronized (this) {
      connecting.forEach(place -> place.incoming.close());
      notifyAll();
    }
    LockSupport.unpark(thread);
    // The port stays bound until the thread has left its accept.
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException _) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
