package io.pindown.core.internal.dispatch;

import io.pindown.DriverInfo;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The drivers that loaded, and why the others did not. Immutable once {@link #load} returns. */
public final class DriverCatalog implements DriverContext {
  private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9_-]*");

  /** A service iterator is not sure to advance after an error, and could repeat it for ever. */
  private static final int MAX_FAILURES = 100;

  private static final String SHADING_HINT =
      " If drivers are missing from a shaded jar, merge its service files: with"
          + " ServicesResourceTransformer in Maven, or mergeServiceFiles() in Gradle.";

  private final Map<String, Loaded> loaded = new TreeMap<>();
  private final Set<Refused> refused = new LinkedHashSet<>();
  private final Set<Class<?>> seen = new HashSet<>();

  /** Whether the drivers of the class path were asked for, so that one may have been lost. */
  private final boolean installed;

  /** A driver, with the answers that it gave at loading. */
  record Loaded(
      Driver driver, String name, String description, boolean hasModel, boolean opensByNameOnly) {}

  private record Refused(String name, String why) {}

  private DriverCatalog(boolean installed) {
    this.installed = installed;
  }

  /** Loads the given drivers, the installed ones if wanted, and those of plugin folders. */
  public static DriverCatalog load(List<Driver> given, boolean installed, List<Path> plugins) {
    DriverCatalog catalog = new DriverCatalog(installed);
    given.forEach(catalog::add);
    if (installed) {
      catalog.addAll(DriverCatalog.class.getClassLoader(), false);
      ClassLoader application = Thread.currentThread().getContextClassLoader();
      if (application != null && !application.equals(DriverCatalog.class.getClassLoader())) {
        catalog.addAll(application, false);
      }
      Bundles.providing(Driver.class, catalog::refuse)
          .forEach(bundle -> catalog.addAll(bundle, false));
    }
    plugins.stream()
        .map(path -> path.toAbsolutePath().normalize())
        .distinct()
        .forEach(catalog::addPlugins);
    return catalog;
  }

  @Override
  public List<Driver> drivers() {
    return loaded.values().stream().map(Loaded::driver).toList();
  }

  List<Loaded> loaded() {
    return List.copyOf(loaded.values());
  }

  List<DriverInfo> reports() {
    List<DriverInfo> reports = new ArrayList<>();
    for (Loaded each : loaded.values()) {
      Supplier<Optional<String>> problem = () -> new Survey(this, each::equals).problemOf(each);
      reports.add(new DriverReport(each.name, each.description, true, each.hasModel, problem));
    }
    for (Refused each : refused) {
      reports.add(
          new DriverReport(each.name, "not loaded", false, false, () -> Optional.of(each.why)));
    }
    return List.copyOf(reports);
  }

  Loaded named(String name) {
    Loaded driver = loaded.get(name.toLowerCase(Locale.ROOT));
    if (driver != null) {
      return driver;
    }
    String others =
        loaded.isEmpty() ? "None is installed" : "Drivers: " + String.join(", ", loaded.keySet());
    throw new PindownException(
        Reason.NOT_FOUND, "There is no driver '%s'. %s.%s".formatted(name, others, refusals()));
  }

  /** Returns a sentence on each driver that did not load, to end a message with. */
  String refusals() {
    StringBuilder text = new StringBuilder();
    for (Refused each : refused) {
      text.append(" Driver %s was not loaded: %s.".formatted(each.name(), each.why()));
    }
    // Merging jars without merging their service files leaves at most one driver.
    return installed && seen.size() <= 1 ? text + SHADING_HINT : text.toString();
  }

  /** Reports what a class loader would pass over: no jar, an unreadable one, or a class in two. */
  private void addPlugins(Path folder) {
    List<Path> jars = jarsIn(folder);
    if (jars.isEmpty()) {
      refuse(folder.toString(), "the folder has no jar; package the driver first");
    }
    List<URL> urls = new ArrayList<>();
    for (Path jar : jars) {
      try {
        new JarFile(jar.toFile()).close();
        urls.add(jar.toUri().toURL());
      } catch (IOException e) {
        refuse(jar.toFile().getName(), "it cannot be read as a jar (" + e.getMessage() + ")");
      }
    }
    ClassLoader loader =
        new URLClassLoader(urls.toArray(URL[]::new), Driver.class.getClassLoader());
    addAll(loader, true);
    for (Class<?> type : seen) {
      List<URL> copies = loader.resources(type.getName().replace('.', '/') + ".class").toList();
      if (loader.equals(type.getClassLoader()) && copies.size() > 1) {
        String why = copies.get(1) + " is a duplicate of " + copies.getFirst() + ", which is used";
        refuse(type.getName(), why);
      }
    }
  }

  private static List<Path> jarsIn(Path folder) {
    try (Stream<Path> files =
        Files.isRegularFile(folder) ? Stream.of(folder) : Files.list(folder)) {
      return files
          .filter(file -> file.equals(folder) || file.toString().matches("(?is).*\\.jar"))
          .sorted()
          .toList();
    } catch (IOException e) {
      String why = Files.exists(folder) ? "it cannot be read" : "there is no such folder";
      throw new PindownException(
          Reason.NOT_FOUND, "Cannot load plugins from " + folder + ": " + why + ".", e);
    }
  }

  private void addAll(ClassLoader loader, boolean onlyItsOwn) {
    Iterator<ServiceLoader.Provider<Driver>> providers =
        ServiceLoader.load(Driver.class, loader).stream().iterator();
    for (int failures = 0; failures < MAX_FAILURES; ) {
      String who = "(unnamed)";
      try {
        if (!providers.hasNext()) {
          return;
        }
        ServiceLoader.Provider<Driver> provider = providers.next();
        who = provider.type().getName();
        if ((!onlyItsOwn || loader.equals(provider.type().getClassLoader()))
            && seen.add(provider.type())) {
          add(provider.get());
        }
      } catch (ServiceConfigurationError | LinkageError | RuntimeException e) {
        failures++;
        Throwable cause = e.getCause();
        refuse(who, cause == null ? e.toString() : e.getMessage() + " (" + cause + ")");
      }
    }
  }

  private void add(Driver driver) {
    String name = driver.getClass().getName();
    try {
      // Only these two methods are sure to be the same in every version of the SPI.
      int version = driver.spiVersion();
      String given = driver.name();
      if (given == null || !NAME.matcher(given).matches()) {
        refuse(
            name,
            "its name '" + given + "' is not lower-case letters, digits, hyphens and underscores");
        return;
      }
      name = given;
      Loaded first = loaded.get(name);
      if (version < 1 || version > Driver.SPI_VERSION) {
        refuse(
            name,
            "it was built for SPI version %d and this Pindown has version %d; upgrade Pindown, or rebuild it"
                .formatted(version, Driver.SPI_VERSION));
      } else if (first != null) {
        refuse(
            name,
            "%s is a duplicate of %s, which is used"
                .formatted(driver.getClass().getName(), first.driver().getClass().getName()));
      } else {
        boolean hasModel = driver.model(DeviceOptions.parse("")).isPresent();
        String description = String.valueOf(driver.description());
        loaded.put(name, new Loaded(driver, name, description, hasModel, driver.opensByNameOnly()));
      }
    } catch (RuntimeException | LinkageError e) {
      refuse(name, "it threw " + e);
    }
  }

  private void refuse(String name, String why) {
    if (refused.add(new Refused(name, why))) {
      Telemetry.LOG.log(Level.DEBUG, "Driver " + name + " was not loaded: " + why);
    }
  }
}
