package io.pindown.driver.tcp.internal;

import io.pindown.spi.DeviceOptions;
import java.time.Duration;

/**
 * A device's options.
 *
 * @param local the address in the {@code EndpointAddress} of its endpoints
 * @param crc whether to ask for a CRC on each frame
 * @param peerTimeout how long a peer that owes an answer may be silent
 * @param heartbeat how often the core probes a silent peer
 * @param connectTimeout how long the core leaves a new peer unprobed
 */
record TcpSettings(
    LocalAddress local,
    boolean crc,
    Duration peerTimeout,
    Duration heartbeat,
    Duration connectTimeout) {
  private static final long DAY_MS = 86_400_000;

  static TcpSettings read(DeviceOptions options) {
    return new TcpSettings(
        LocalAddress.choose(options.text("address"), options.text("interface")),
        options.flag("crc", false),
        // Longer than on an adapter, since here a garbage collection silences the peer.
        Duration.ofMillis(options.number("peerTimeoutMs", 10_000, 1, DAY_MS)),
        Duration.ofMillis(options.number("heartbeatMs", 1_000, 0, DAY_MS)),
        Duration.ofMillis(options.number("connectTimeoutMs", 30_000, 0, DAY_MS)));
  }

  /** Returns how often a waiting connection looks at the time. */
  Duration tick() {
    return Duration.ofMillis(Math.clamp(peerTimeout.toMillis() / 16, 2, 250));
  }
}
