package io.pindown.core.internal.queue;

import io.pindown.EndpointOptions;
import io.pindown.spi.ConnectionLimits;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Decides when to probe a peer. Only a sender learns that its peer is gone, so a connection that
 * merely waits has to send something. The hot path only sets a flag; the clock is read when the
 * timer fires.
 */
final class Heartbeat {
  /** Durations are cut to this, so that sums of {@code nanoTime} values cannot overflow. */
  private static final long LONGEST = TimeUnit.DAYS.toNanos(365);

  /** The time between two looks, or 0 for no heartbeat. */
  final long periodNanos;

  /** Whether work has succeeded since the last look. */
  boolean heard;

  private final long connectTimeoutNanos;
  private long nextLook;

  /**
   * Before this time a peer that has never answered is not probed: it may not have connected yet.
   */
  private long firstProbe;

  private boolean peerHasConnected;

  Heartbeat(EndpointOptions options, ConnectionLimits limits) {
    periodNanos = nanos(options.heartbeat().orElse(limits.heartbeat()));
    connectTimeoutNanos = nanos(limits.connectTimeout());
  }

  private static long nanos(Duration duration) {
    return Math.min(TimeUnit.NANOSECONDS.convert(duration), LONGEST);
  }

  void connected(long now) {
    nextLook = now;
    firstProbe = now + connectTimeoutNanos;
  }

  void peerHasConnected() {
    peerHasConnected = true;
  }

  /** Returns whether the peer has been silent for a whole period. */
  boolean isDue(long now) {
    if (periodNanos == 0 || now - nextLook < 0) {
      return false;
    }
    // A little early, so that a timer with the same period never just misses it.
    nextLook = now + periodNanos - periodNanos / 8;
    boolean silent = !heard;
    peerHasConnected |= heard;
    heard = false;
    return silent && (peerHasConnected || now - firstProbe >= 0);
  }
}
