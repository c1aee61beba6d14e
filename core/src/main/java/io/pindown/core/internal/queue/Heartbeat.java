package io.pindown.core.internal.queue;

import java.time.Duration;

/**
 * Decides when to probe a peer. Only a sender learns that its peer is gone, so a connection that
 * merely waits has to send something. It costs the hot path nothing.
 */
final class Heartbeat {
  /** The time between two checks. */
  private final long periodNanos;

  /** Before this time a peer that has never answered is not probed: it may not have connected. */
  private final long firstProbe;

  private boolean peerHasConnected;
  private long nextCheck;
  private long lastActivity;

  /** Starts for a connection that has just connected. */
  Heartbeat(Duration period, Duration connectTimeout, long now) {
    periodNanos = QueueProgress.nanos(period);
    firstProbe = now + QueueProgress.nanos(connectTimeout);
    nextCheck = now + periodNanos;
  }

  void peerHasConnected() {
    peerHasConnected = true;
  }

  long nextCheck() {
    return nextCheck;
  }

  /**
   * Returns whether the peer has been silent for a whole period.
   *
   * @param activity a count that changes whenever work succeeds
   */
  boolean isDue(long now, long activity) {
    // Up to an eighth early, so that one pass over a queue's connections serves many of them.
    if (nextCheck - now > periodNanos / 8) {
      return false;
    }
    nextCheck = now + periodNanos;
    boolean silent = activity == lastActivity;
    lastActivity = activity;
    peerHasConnected |= !silent;
    return silent && (peerHasConnected || now - firstProbe >= 0);
  }
}
