package io.pindown.spark;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple2;

/** The {@code spark.pindown} settings, checked. {@code docs/user/spark.md} explains each. */
record Settings(
    Optional<String> device,
    boolean strict,
    boolean allowUnencrypted,
    PinBudget budget,
    Duration timeout,
    Duration idleTimeout,
    int port) {
  private static final Logger LOG = LoggerFactory.getLogger(Settings.class);

  static final String DEVICE = "spark.pindown.device";
  static final String STRICT = "spark.pindown.strict";
  static final String ALLOW_UNENCRYPTED = "spark.pindown.allowUnencrypted";
  static final String PIN_BUDGET = "spark.pindown.pinBudget";
  static final String TIMEOUT = "spark.pindown.timeout";
  static final String IDLE_TIMEOUT = "spark.pindown.idleTimeout";
  static final String PORT = "spark.pindown.port";

  /** The shuffle service serves the blocks of an owner that pauses, so a long wait is a loss. */
  private static final Duration TIMEOUT_WITH_SERVICE = Duration.ofSeconds(2);

  private static final List<String> KEYS =
      List.of(DEVICE, STRICT, ALLOW_UNENCRYPTED, PIN_BUDGET, TIMEOUT, IDLE_TIMEOUT, PORT);

  /**
   * Reads the settings of an executor with this many cores, and throws {@link
   * IllegalArgumentException} for a wrong one.
   */
  static Settings from(SparkConf conf, int cores) {
    requireKnownKeys(conf);
    long inFlight = cores * (conf.getSizeAsMb("spark.reducer.maxSizeInFlight", "48m") << 20);
    boolean strict = read(conf, STRICT, Settings::flag).orElse(false);
    boolean serviceTakesOver = !strict && conf.getBoolean("spark.shuffle.service.enabled", false);
    return new Settings(
        read(conf, DEVICE, name -> name).filter(name -> !name.isEmpty()),
        strict,
        read(conf, ALLOW_UNENCRYPTED, Settings::flag).orElse(false),
        read(conf, PIN_BUDGET, size -> PinBudget.of(JavaUtils.byteStringAsBytes(size), inFlight))
            .orElseGet(() -> PinBudget.byDefault(inFlight)),
        read(conf, TIMEOUT, Settings::time)
            .or(() -> serviceTakesOver ? Optional.of(TIMEOUT_WITH_SERVICE) : Optional.empty())
            .or(() -> read(conf, "spark.network.timeout", Settings::time))
            .orElse(Duration.ofSeconds(120)),
        read(conf, IDLE_TIMEOUT, Settings::time).orElse(Duration.ofSeconds(30)),
        read(conf, PORT, Settings::portNumber).orElse(0));
  }

  /** Throws if RDMA would carry in the clear what Spark was told to encrypt. */
  void requireEncryptionIsKept(SecurityManager security) throws RdmaFailure {
    if ((security.isEncryptionEnabled() || security.isSslRpcEnabled()) && !allowUnencrypted) {
      throw new RdmaFailure(
          FallbackReason.ENCRYPTION,
          "Spark's network encryption is on, and RDMA would bypass it. To use RDMA, set "
              + ALLOW_UNENCRYPTED
              + "=true; with spark.io.encryption.enabled=true the blocks are still encrypted.");
    }
  }

  /** Reports that no block of this application can go by RDMA, which strict mode refuses. */
  void warnOrRefuse(String reason) {
    if (strict) {
      throw new IllegalArgumentException(STRICT + " is true, but " + reason);
    }
    LOG.warn("Shuffle blocks go by Spark's own client, not by RDMA: {}", reason);
  }

  /** A misspelt {@code strict} would otherwise turn into a silent fallback. */
  private static void requireKnownKeys(SparkConf conf) {
    for (Tuple2<String, String> setting : conf.getAll()) {
      String key = setting._1();
      // Spark's transport reads spark.pindown.io.* for the control channel.
      if (key.startsWith("spark.pindown.")
          && !key.startsWith("spark.pindown.io.")
          && !KEYS.contains(key)) {
        throw new IllegalArgumentException(
            "There is no setting %s. The settings are %s.".formatted(key, String.join(", ", KEYS)));
      }
    }
  }

  private static <T> Optional<T> read(SparkConf conf, String key, Function<String, T> parser) {
    if (!conf.contains(key)) {
      return Optional.empty();
    }
    String text = conf.get(key).strip();
    try {
      return Optional.of(parser.apply(text));
    } catch (IllegalArgumentException | ArithmeticException e) {
      throw new IllegalArgumentException(
          "Cannot use %s=%s: %s".formatted(key, text, e.getMessage()), e);
    }
  }

  private static boolean flag(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true" -> true;
      case "false" -> false;
      default -> throw new IllegalArgumentException("it must be true or false.");
    };
  }

  /** A bare number is in seconds, as it is for {@code spark.network.timeout}. */
  private static Duration time(String text) {
    long millis = JavaUtils.timeStringAs(text.matches("\\d+") ? text + "s" : text, MILLISECONDS);
    if (millis <= 0) {
      throw new IllegalArgumentException("it must be at least 1ms.");
    }
    // Longer than any application runs, and short enough to count in nanoseconds.
    return Duration.ofMillis(Math.min(millis, Duration.ofDays(3650).toMillis()));
  }

  private static int portNumber(String text) {
    int port = text.matches("\\d{1,5}") ? Integer.parseInt(text) : -1;
    if (port != 0 && (port < 1024 || port > 65535)) {
      throw new IllegalArgumentException("it must be from 1024 to 65535, or 0 for any free port.");
    }
    return port;
  }
}
