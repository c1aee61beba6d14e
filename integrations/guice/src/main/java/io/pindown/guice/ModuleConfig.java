package io.pindown.guice;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.DomainOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.core.internal.name.Durations;
import io.pindown.spi.Sizes;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;

/**
 * The configuration of one device and what is made on it.
 *
 * @param device the device's name, or empty for the first hardware
 */
record ModuleConfig(
    String device, DomainOptions domain, CacheOptions cache, Access access, PoolOptions pool) {
  private static final String KEYS =
      "device, domain.maxPinnedBytes, cache.maxEntries, cache.maxBytes, cache.sharedKeys, pool.access,"
          + " pool.maxBytes, pool.maxWait, pool.idleTimeout, pool.zeroed, pool.sharedKeys, pool.hugePages,"
          + " pool.numaNode";

  static ModuleConfig defaults(String device) {
    return new ModuleConfig(
        device,
        DomainOptions.defaults(),
        CacheOptions.defaults(),
        Access.LOCAL_WRITE,
        PoolOptions.defaults());
  }

  static ModuleConfig read(Properties properties, String prefix) {
    String start = prefix.isEmpty() || prefix.endsWith(".") ? prefix : prefix + ".";
    ModuleConfig config = defaults("");
    // stringPropertyNames() has the defaults, but omits a value that is not a string.
    Map<String, String> all = new TreeMap<>();
    properties.stringPropertyNames().forEach(key -> all.put(key, properties.getProperty(key, "")));
    properties.forEach((key, value) -> all.put(key.toString(), value.toString()));
    for (Map.Entry<String, String> property : all.entrySet()) {
      String key = property.getKey();
      if (key.startsWith(start) && isOurs(key.substring(start.length()), !start.isEmpty())) {
        try {
          config = config.with(key.substring(start.length()), property.getValue().strip());
        } catch (PindownException e) {
          throw new PindownException(e.reason(), "Property " + key + ": " + e.getMessage(), e);
        }
      }
    }
    return config;
  }

  /**
   * Returns whether a key is meant for this module, even if it is misspelt. The system properties
   * of the core and the testkit share the usual prefix and are not, nor are the keys of a longer
   * prefix.
   */
  private static boolean isOurs(String key, boolean prefixed) {
    return key.matches("device|(domain|cache|pool)\\..*")
        || (prefixed
            && key.matches(
                "[^.]+(\\.(access|max\\w+|idleTimeout|zeroed|sharedKeys|hugePages|numaNode))?")
            && !key.matches("fork|jmx|leakTracking|seed"));
  }

  ModuleConfig with(DomainOptions options) {
    return new ModuleConfig(device, options, cache, access, pool);
  }

  ModuleConfig with(CacheOptions options) {
    return new ModuleConfig(device, domain, options, access, pool);
  }

  ModuleConfig with(Access rights, PoolOptions options) {
    return new ModuleConfig(device, domain, cache, rights, options);
  }

  private ModuleConfig with(String key, String value) {
    return switch (key) {
      case "device" -> new ModuleConfig(value, domain, cache, access, pool);
      case "domain.maxPinnedBytes" -> with(domain.withMaxPinnedBytes(Sizes.parse(value)));
      case "cache.maxEntries" -> with(cache.withMaxEntries(count(value)));
      case "cache.maxBytes" -> with(cache.withMaxBytes(Sizes.parse(value)));
      case "cache.sharedKeys" -> with(cache.withSharedKeys(flag(value)));
      case "pool.access" -> with(Access.parse(value), pool);
      case "pool.maxBytes" -> with(access, pool.withMaxBytes(Sizes.parse(value)));
      case "pool.maxWait" -> with(access, pool.withMaxWait(Durations.parse(value)));
      case "pool.idleTimeout" -> with(access, pool.withIdleTimeout(Durations.parse(value)));
      case "pool.zeroed" -> with(access, pool.withZeroed(flag(value)));
      case "pool.sharedKeys" -> with(access, pool.withSharedKeys(flag(value)));
      case "pool.hugePages" -> with(access, pool.withHugePages(flag(value)));
      case "pool.numaNode" ->
          with(
              access,
              value.equalsIgnoreCase("device")
                  ? pool.withDeviceNumaNode(true)
                  : pool.withNumaNode(node(value)));
      default -> throw invalid("There is no such key. Valid keys: " + KEYS + ".");
    };
  }

  private static int count(String value) {
    long count = Sizes.parse(value);
    if (count != (int) count) {
      throw invalid("'" + value + "' is above " + Integer.MAX_VALUE + ".");
    }
    return (int) count;
  }

  private static int node(String value) {
    if (!value.matches("\\d{1,9}")) {
      throw invalid("'" + value + "' is neither a node's number nor the word device.");
    }
    return Integer.parseInt(value);
  }

  private static boolean flag(String value) {
    return switch (value.toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> true;
      case "false", "no", "off" -> false;
      default -> throw invalid("'" + value + "' is neither true nor false.");
    };
  }

  private static PindownException invalid(String message) {
    return new PindownException(Reason.INVALID_ARGUMENT, message);
  }
}
