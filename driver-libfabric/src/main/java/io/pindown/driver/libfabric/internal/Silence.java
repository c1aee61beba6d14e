package io.pindown.driver.libfabric.internal;

import org.jspecify.annotations.Nullable;

/** Measures for how long a peer that owes us something has sent nothing. */
final class Silence {
  /** How long that is. */
  enum Length {
    SHORT,
    /** The peer should be pinged: it may only be waiting for a receive. */
    LONG,
    TOO_LONG
  }

  private final FabricSettings settings;
  private boolean everHeard;
  private boolean heard;
  private long nanos;

  Silence(FabricSettings settings) {
    this.settings = settings;
  }

  void heard() {
    heard = true;
  }

  /** Lets time pass, which counts only if we are waiting for the peer. */
  Length tick(long elapsedNanos, boolean waiting) {
    everHeard |= heard;
    // The wait may have begun only just now, so the verdict is on the ticks before this one.
    long before = waiting && !heard ? nanos : 0;
    nanos = waiting && !heard ? nanos + elapsedNanos : 0;
    heard = false;
    if (before == 0) {
      return Length.SHORT;
    }
    return before < settings.peerTimeout().toNanos() ? Length.LONG : Length.TOO_LONG;
  }

  String explain(@Nullable FabricAddress peer) {
    long millis = settings.peerTimeout().toMillis();
    return everHeard
        ? ("the peer at %s has not answered for %d ms: it is stopped, unreachable or in a long pause"
                + " (the device's option peerTimeoutMs sets how long to wait)")
            .formatted(peer, millis)
        : "the peer at %s has not answered in %d ms: it is stopped, has not connected, or cannot be reached%s"
            .formatted(peer, millis, settings.reachabilityHint());
  }
}
