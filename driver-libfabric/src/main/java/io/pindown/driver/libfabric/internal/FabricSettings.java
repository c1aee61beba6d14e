package io.pindown.driver.libfabric.internal;

import io.pindown.ffi.internal.fabric.FiInfo;
import io.pindown.spi.DeviceOptions;
import java.time.Duration;
import java.util.Optional;

/**
 * A device's options.
 *
 * @param provider the provider
 * @param local where a provider over IP sends from and listens
 * @param adapter which of several adapters to use
 * @param peerTimeout how long a peer that owes an answer may be silent
 * @param heartbeat how often the core probes a silent peer
 * @param connectTimeout how long the core leaves a new peer unprobed
 */
record FabricSettings(
    Provider provider,
    Optional<LocalAddress> local,
    Optional<String> adapter,
    Duration peerTimeout,
    Duration heartbeat,
    Duration connectTimeout) {
  private static final long DAY_MS = 86_400_000;

  static FabricSettings read(Provider provider, DeviceOptions options) {
    return new FabricSettings(
        provider,
        provider.overIp
            ? Optional.of(LocalAddress.choose(options.text("address"), options.text("interface")))
            : Optional.empty(),
        provider.overIp ? Optional.empty() : options.text("adapter"),
        // Longer than on an adapter, since here a garbage collection silences the peer.
        Duration.ofMillis(options.number("peerTimeoutMs", 10_000, 1, DAY_MS)),
        Duration.ofMillis(options.number("heartbeatMs", 1_000, 0, DAY_MS)),
        Duration.ofMillis(options.number("connectTimeoutMs", 30_000, 0, DAY_MS)));
  }

  FiInfo.Query query() {
    return new FiInfo.Query(
        provider.libfabricName,
        provider.connected,
        // The provider's other fabric, efa-direct, has no order and no long messages.
        provider == Provider.EFA ? Optional.of("efa") : Optional.empty(),
        adapter.map(name -> name + "-rdm"),
        local.map(LocalAddress::literal));
  }

  /** Returns how often a waiting connection looks at the time. */
  Duration tick() {
    return Duration.ofMillis(Math.clamp(peerTimeout.toMillis() / 16, 2, 250));
  }

  /** Returns what to add to a sentence about a peer that was never reached. */
  String reachabilityHint() {
    if (local.isEmpty()) {
      return ". The security group must allow all traffic to and from itself";
    }
    return local.get().address().isLoopbackAddress()
        ? ". This device uses loopback: between hosts, both must open fabric:tcp?address=THEIR_IP"
        : ". Each peer must name its address=, and be able to reach the other's on any port";
  }
}
