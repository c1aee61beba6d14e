package io.pindown.core;

import io.pindown.Pindown;
import io.pindown.core.internal.dispatch.Dispatcher;
import io.pindown.core.internal.dispatch.DriverCatalog;
import io.pindown.core.internal.region.Settings;
import io.pindown.spi.Driver;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Builds a {@link Pindown} from chosen drivers and settings, on one thread. Of two drivers with one
 * name, a given one wins over an installed one, and that over a plugin.
 */
public final class PindownBuilder {
  private final List<Driver> drivers = new ArrayList<>();
  private final List<Path> pluginFolders = new ArrayList<>();
  private final boolean installed;
  private final Settings defaults = Settings.fromSystemProperties();
  private ForkProtection fork = defaults.fork();
  private boolean leakTracking = defaults.leakTracking();
  private Consumer<String> onLeak = defaults.onLeak();
  private boolean jmx = defaults.jmx();

  private PindownBuilder(boolean installed) {
    this.installed = installed;
  }

  /**
   * Starts as {@link Pindown#load()} does: with the drivers of the module path and class path, and
   * the settings of the system properties.
   */
  public static PindownBuilder create() {
    return new PindownBuilder(true);
  }

  /** Starts with no drivers, and the settings of the system properties. */
  public static PindownBuilder empty() {
    return new PindownBuilder(false);
  }

  /** Adds a driver. */
  public PindownBuilder driver(Driver driver) {
    drivers.add(Objects.requireNonNull(driver, "driver"));
    return this;
  }

  /** Adds the drivers in a folder's jars, or in one jar. They run with the application's rights. */
  public PindownBuilder plugins(Path folder) {
    pluginFolders.add(Objects.requireNonNull(folder, "folder"));
    return this;
  }

  /** Sets the fork protection of devices that have no {@code fork} option. */
  public PindownBuilder forkProtection(ForkProtection protection) {
    fork = Objects.requireNonNull(protection, "protection");
    return this;
  }

  /**
   * Records where each region is made, for the report if it is never closed. That costs a stack
   * trace a region. The default is the system property {@code pindown.leakTracking}.
   */
  public PindownBuilder leakTracking(boolean tracking) {
    leakTracking = tracking;
    return this;
  }

  /** Sends leak reports to a listener, on any thread, instead of the log. */
  public PindownBuilder onLeak(Consumer<String> listener) {
    onLeak = Objects.requireNonNull(listener, "listener");
    return this;
  }

  /**
   * Registers {@linkplain io.pindown.core.management an MXBean} for each domain, cache, pool and
   * queue. The default is the system property {@code pindown.jmx}.
   */
  public PindownBuilder jmx(boolean on) {
    jmx = on;
    return this;
  }

  /** Loads the drivers. One that fails is listed by {@link Pindown#drivers()} with the reason. */
  public Pindown build() {
    return new Dispatcher(
        DriverCatalog.load(drivers, installed, pluginFolders),
        new Settings(fork, leakTracking, onLeak, jmx));
  }
}
