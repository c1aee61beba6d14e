package io.pindown.driver.efa.internal.srd;

import io.pindown.spi.DeviceOptions;
import java.time.Duration;

/**
 * The options of a device's connections.
 *
 * @param peerTimeout how long a peer that owes an answer may be silent
 * @param heartbeat how often the core probes a silent peer
 * @param connectTimeout how long the core leaves a new peer unprobed
 * @param tickMillis how often silence is counted
 */
public record SrdSettings(
    Duration peerTimeout, Duration heartbeat, Duration connectTimeout, int tickMillis) {
  private static final long DAY_MS = Duration.ofDays(1).toMillis();

  /** Reads the options, and fills in the defaults. */
  public static SrdSettings read(DeviceOptions options) {
    // Longer than on other adapters, since here a garbage collection can silence the peer.
    long peerTimeout = options.number("peerTimeoutMs", 10_000, 1, DAY_MS);
    return new SrdSettings(
        Duration.ofMillis(peerTimeout),
        Duration.ofMillis(options.number("heartbeatMs", 1_000, 0, DAY_MS)),
        Duration.ofMillis(options.number("connectTimeoutMs", 30_000, 0, DAY_MS)),
        Math.clamp(peerTimeout / 16, 1, 250));
  }

  long tickNanos() {
    return tickMillis * 1_000_000L;
  }

  long timeoutTicks() {
    return Math.ceilDiv(peerTimeout.toMillis(), tickMillis);
  }
}
