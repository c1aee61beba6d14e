package io.pindown.spark;

import io.pindown.Domain;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * This executor's connections to the owners that it reads from, each made on first use.
 *
 * <p>An owner that could not be reached, or that timed out, is left alone for a while. If finding
 * that out took long, no fetch waits for it again: fetches fall back until a background attempt has
 * connected.
 */
final class Peers implements AutoCloseable {
  /** Short, since the owner may just be late, and finding that out again is cheap. */
  private static final Duration SHORTEST_PAUSE = Duration.ofSeconds(2);

  private static final Duration STRICT_PAUSE = Duration.ofMillis(100);

  /** A pause is this many times what the failure took, so a hung path wastes little of the time. */
  private static final int PAUSE_FACTOR = 5;

  private final Domain domain;
  private final ControlChannel channel;
  private final PeerDirectory directory;
  private final Settings settings;
  private final Map<String, Peer> peers = new ConcurrentHashMap<>();

  Peers(Domain domain, ControlChannel channel, PeerDirectory directory, Settings settings) {
    this.domain = domain;
    this.channel = channel;
    this.directory = directory;
    this.settings = settings;
  }

  /** Returns an open connection, which stays this object's. It may block. */
  PeerConnection connectionTo(String executorId) throws RdmaFailure {
    while (true) {
      Peer peer = peers.computeIfAbsent(executorId, Peer::new);
      peer.requireNoSlowFailure(); // Before the lock, which a background attempt holds.
      peer.lock.lock();
      try {
        if (!peer.forgotten) {
          return peer.connection();
        }
      } finally {
        peer.lock.unlock();
      }
    }
  }

  /**
   * Starts the background attempts that are due, and drops what is known of executors that are
   * gone, since with dynamic allocation there is no end to them.
   */
  void tend() {
    for (Peer peer : List.copyOf(peers.values())) {
      if (peer.lock.tryLock()) {
        try {
          if (peer.isConnected() || peer.isPaused()) {
            continue;
          }
          if (peer.slowFailure != null) {
            Thread.startVirtualThread(peer::reconnect);
          } else {
            peer.forgotten = true;
            peers.remove(peer.executorId, peer);
          }
        } finally {
          peer.lock.unlock();
        }
      }
    }
  }

  @Override
  public void close() {
    for (Peer peer : peers.values()) {
      PeerConnection connection = peer.connection;
      if (connection != null) {
        connection.close();
      }
    }
  }

  private final class Peer {
    private final ReentrantLock lock = new ReentrantLock();
    private final String executorId;
    private volatile @Nullable PeerConnection connection;
    private @Nullable RdmaFailure lastFailure;

    /** The last failure, if it took so long that no fetch should meet it again. */
    private volatile @Nullable RdmaFailure slowFailure;

    private long pausedUntil;
    private boolean forgotten;

    Peer(String executorId) {
      this.executorId = executorId;
    }

    PeerConnection connection() throws RdmaFailure {
      if (isConnected()) {
        return Objects.requireNonNull(connection);
      }
      requireNoSlowFailure();
      if (isPaused()) {
        throw Objects.requireNonNull(lastFailure);
      }
      return open();
    }

    void requireNoSlowFailure() throws RdmaFailure {
      RdmaFailure failure = slowFailure;
      if (failure != null) {
        throw failure;
      }
    }

    void reconnect() {
      lock.lock();
      try {
        if (!forgotten && !isConnected() && !isPaused()) {
          open();
        }
      } catch (RdmaFailure _) {
        // It is recorded, and the next fetch reports it.
      } finally {
        lock.unlock();
      }
    }

    private PeerConnection open() throws RdmaFailure {
      long start = System.nanoTime();
      try {
        PeerConnection opened =
            PeerConnection.open(
                domain, channel, executorId, directory.lookUp(executorId), settings);
        connection = opened;
        slowFailure = null;
        return opened;
      } catch (RdmaFailure failure) {
        pause(failure, System.nanoTime() - start);
        throw failure;
      }
    }

    /** Also drops a connection that has ended, and starts the pause if it timed out. */
    boolean isConnected() {
      PeerConnection current = connection;
      if (current != null && !current.isOpen()) {
        current.timeout().ifPresent(failure -> pause(failure, settings.timeout().toNanos()));
        connection = null;
      }
      return connection != null;
    }

    boolean isPaused() {
      return lastFailure != null && System.nanoTime() - pausedUntil < 0;
    }

    private void pause(RdmaFailure failure, long nanosLost) {
      // In strict mode a pause fails tasks, so it only lets those that are waiting here fail too.
      long nanos =
          settings.strict()
              ? STRICT_PAUSE.toNanos()
              : Math.max(SHORTEST_PAUSE.toNanos(), PAUSE_FACTOR * nanosLost);
      lastFailure = failure;
      slowFailure = nanos > SHORTEST_PAUSE.toNanos() ? failure : null;
      pausedUntil = System.nanoTime() + nanos;
    }
  }
}
