package io.pindown.ffi.internal.verbs;

import io.pindown.spi.DeviceOptions;
import java.time.Duration;
import java.util.OptionalInt;

/** The options of a verbs device, all of which concern its endpoints. See docs/operator/verbs.md. */
record Settings(
    OptionalInt port,
    OptionalInt gidIndex,
    int pkeyIndex,
    int serviceLevel,
    int trafficClass,
    long maxMessage,
    Duration peerTimeout,
    Duration heartbeat,
    Duration connectTimeout) {
  private static final long DAY_MS = Duration.ofDays(1).toMillis();

  static Settings read(DeviceOptions options) {
    return new Settings(
        optional(options, "port", 1),
        optional(options, "gidIndex", 0),
        (int) options.number("pkeyIndex", 0, 0, 0xffff),
        (int) options.number("serviceLevel", 0, 0, 15),
        (int) options.number("trafficClass", 0, 0, 255),
        options.number("maxMessageLength", 1L << 31, 1, 1L << 31),
        Duration.ofMillis(options.number("peerTimeoutMs", 3_500, 1, 3_600_000)),
        Duration.ofMillis(options.number("heartbeatMs", 1_000, 0, DAY_MS)),
        Duration.ofMillis(options.number("connectTimeoutMs", 30_000, 0, DAY_MS)));
  }

  /** Returns the least t for which all tries of 4.096 us * 2^t last the peer timeout. */
  int ackTimeoutExponent() {
    long units = Math.ceilDiv(peerTimeout.toNanos(), (1 + QueuePair.RETRIES) * 4096L);
    return Long.SIZE - Long.numberOfLeadingZeros(units - 1);
  }

  private static OptionalInt optional(DeviceOptions options, String name, int min) {
    int value = (int) options.number(name, -1, min, 255);
    return value < 0 ? OptionalInt.empty() : OptionalInt.of(value);
  }
}
