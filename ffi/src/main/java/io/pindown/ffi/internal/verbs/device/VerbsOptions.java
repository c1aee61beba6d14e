package io.pindown.ffi.internal.verbs.device;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.DeviceOptions;
import java.time.Duration;
import java.util.OptionalInt;

/**
 * The options of a verbs device. docs/operator/adapters.md explains each.
 *
 * @param mtu the largest MTU to use, as an {@code ibv_mtu}
 * @param maxBuffers the most regions of a message
 * @param softRocePaging whether Soft-RoCE offers on-demand paging, which on Linux 7.3 moves wrong
 *     bytes
 */
public record VerbsOptions(
    OptionalInt port,
    OptionalInt gidIndex,
    OptionalInt pkeyIndex,
    int serviceLevel,
    int trafficClass,
    int mtu,
    long maxMessage,
    int maxBuffers,
    Duration peerTimeout,
    Duration heartbeat,
    Duration connectTimeout,
    boolean softRocePaging,
    WindowUse windows) {
  /** When to use memory windows. */
  public enum WindowUse {
    /** If the device shows that they hold their bounds. */
    AUTO,
    OFF,
    /** Even if they do not hold their bounds, for tests. */
    FORCED
  }

  private static final long DAY_MS = Duration.ofDays(1).toMillis();

  /** Every slot of a queue has room for this many entries, and queues are pinned memory. */
  private static final int DEFAULT_BUFFERS = 8;

  /** Reads the options, and fills in the defaults. */
  public static VerbsOptions read(DeviceOptions options) {
    return new VerbsOptions(
        optional(options, "port", 1, 255),
        optional(options, "gidIndex", 0, 255),
        optional(options, "pkeyIndex", 0, 0xffff),
        (int) options.number("serviceLevel", 0, 0, 15),
        (int) options.number("trafficClass", 0, 0, 255),
        mtu(options),
        options.number("maxMessageLength", 1L << 31, 1, 1L << 31),
        (int) options.number("maxMessageRegions", DEFAULT_BUFFERS, 1, 1024),
        Duration.ofMillis(options.number("peerTimeoutMs", 3_500, 1, 3_600_000)),
        Duration.ofMillis(options.number("heartbeatMs", 1_000, 0, DAY_MS)),
        Duration.ofMillis(options.number("connectTimeoutMs", 30_000, 0, DAY_MS)),
        options.flag("softRocePaging", false),
        options.choice("windows", WindowUse.AUTO));
  }

  private static int mtu(DeviceOptions options) {
    int bytes = (int) options.number("mtu", 4096, 256, 4096);
    if (Integer.bitCount(bytes) != 1) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Option 'mtu' must be 256, 512, 1024, 2048 or 4096, not %d. An Ethernet MTU of 1500 carries 1024."
              .formatted(bytes));
    }
    return Integer.numberOfTrailingZeros(bytes / 128);
  }

  private static OptionalInt optional(DeviceOptions options, String name, int min, int max) {
    int value = (int) options.number(name, -1, min, max);
    return value < 0 ? OptionalInt.empty() : OptionalInt.of(value);
  }
}
