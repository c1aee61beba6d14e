package io.pindown.core.internal.region;

import io.pindown.PindownException;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DeviceOptions;
import java.lang.System.Logger.Level;
import java.util.function.Consumer;

/**
 * What holds for every device of one Pindown.
 *
 * @param fork the fork protection of a device with no option for it
 * @param leakTracking whether regions record where they were made
 * @param onLeak takes the reports of regions that were never closed
 * @param jmx whether MXBeans are registered
 */
public record Settings(
    ForkProtection fork, boolean leakTracking, Consumer<String> onLeak, boolean jmx) {
  /** Returns these settings for a device, whose own {@code fork} option comes first. */
  public Settings with(DeviceOptions options) {
    return new Settings(options.choice("fork", fork), leakTracking, onLeak, jmx);
  }

  /** Reads {@code pindown.fork}, {@code pindown.leakTracking} and {@code pindown.jmx}. */
  public static Settings fromSystemProperties() {
    try {
      return new Settings(
          property("pindown.fork").choice("pindown.fork", ForkProtection.AUTO),
          property("pindown.leakTracking").flag("pindown.leakTracking", false),
          report -> Telemetry.LOG.log(Level.WARNING, report),
          property("pindown.jmx").flag("pindown.jmx", false));
    } catch (PindownException e) {
      throw new PindownException(e.reason(), "A system property is wrong. " + e.getMessage(), e);
    }
  }

  private static DeviceOptions property(String name) {
    String value = System.getProperty(name);
    return DeviceOptions.parse(value == null ? "" : value.isBlank() ? name : name + "=" + value);
  }
}
