package io.pindown.core.internal.dispatch;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Driver;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;

/** Finds the problems of a plugin folder that a class loader would silently ignore. */
final class PluginJars {
  private static final String SERVICES = "META-INF/services/" + Driver.class.getName();
  private static final int LONGEST_SERVICES = 1 << 20;

  private PluginJars() {}

  /**
   * Returns the readable jars. Each unreadable or duplicate one is reported with its name and
   * problem.
   */
  static List<URL> in(Path folder, BiConsumer<String, String> problems) {
    List<Path> jars = list(folder);
    if (jars.isEmpty()) {
      problems.accept(folder.toString(), "the folder has no jar; package the driver first");
    }
    List<URL> urls = new ArrayList<>();
    Map<String, String> jarByDriver = new HashMap<>();
    for (Path jar : jars) {
      String name = String.valueOf(jar.getFileName());
      try (JarFile file = new JarFile(jar.toFile())) {
        for (String driver : driversIn(file)) {
          String first = jarByDriver.putIfAbsent(driver, name);
          if (first != null) {
            problems.accept(
                name,
                "its %s is a duplicate of the one in %s, which is used; remove one of the two"
                    .formatted(driver, first));
          }
        }
        urls.add(jar.toUri().toURL());
      } catch (IOException e) {
        problems.accept(name, "it cannot be read as a jar (" + e.getMessage() + ")");
      }
    }
    return urls;
  }

  /** Counts only drivers whose class is in the jar: a jar of sources has the service file too. */
  private static List<String> driversIn(JarFile jar) throws IOException {
    JarEntry services = jar.getJarEntry(SERVICES);
    if (services == null) {
      return List.of();
    }
    try (InputStream in = jar.getInputStream(services)) {
      return new String(in.readNBytes(LONGEST_SERVICES), UTF_8)
          .lines()
          .map(line -> line.replaceFirst("#.*", "").strip())
          .distinct()
          .filter(driver -> jar.getEntry(driver.replace('.', '/') + ".class") != null)
          .toList();
    }
  }

  private static List<Path> list(Path folder) {
    if (Files.isRegularFile(folder)) {
      return List.of(folder);
    }
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .filter(file -> file.toString().toLowerCase(Locale.ROOT).endsWith(".jar"))
          .sorted()
          .toList();
    } catch (IOException e) {
      String why = Files.exists(folder) ? "it cannot be read" : "there is no such folder";
      throw new PindownException(
          Reason.NOT_FOUND, "Cannot load plugins from " + folder + ": " + why + ".", e);
    }
  }
}
