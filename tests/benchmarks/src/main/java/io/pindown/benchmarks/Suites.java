package io.pindown.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Modifier;
import java.net.URI;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** Finds the suites: the classes of this package, and the scripts in the folder {@code suites}. */
final class Suites {
  private Suites() {}

  /** Returns every suite of the benchmarks module, ordered by name. */
  static List<Suite> find(Path module) throws IOException {
    List<Suite> suites = new ArrayList<>();
    Path own =
        Path.of(
            URI.create(Objects.requireNonNull(Suite.class.getResource("Suite.class")).toString()));
    try (DirectoryStream<Path> files =
        Files.newDirectoryStream(own.resolveSibling("."), "?*Suite.class")) {
      for (Path file : files) {
        String name = file.getFileName().toString().replace(".class", "");
        Class<?> type = Class.forName(Suite.class.getPackageName() + "." + name);
        if (!Modifier.isAbstract(type.getModifiers())) {
          suites.add(type.asSubclass(Suite.class).getDeclaredConstructor().newInstance());
        }
      }
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("A suite needs a constructor that takes nothing", e);
    }
    if (Files.isDirectory(module.resolve("suites"))) {
      try (DirectoryStream<Path> scripts =
          Files.newDirectoryStream(module.resolve("suites"), Files::isExecutable)) {
        scripts.forEach(script -> suites.add(new Script(script)));
      }
    }
    suites.sort(Comparator.comparing(Suite::name));
    return suites;
  }

  /** A suite that builds what it needs and prints its own results. It is given {@code --quick}. */
  private record Script(Path file) implements Suite {
    @Override
    public String name() {
      return file.getFileName().toString();
    }

    @Override
    public void run(Bench bench, Report report) {
      ProcessBuilder builder = new ProcessBuilder(file.toString()).inheritIO();
      if (bench.isQuick()) {
        builder.command().add("--quick");
      }
      try {
        if (builder.start().onExit().join().exitValue() != 0) {
          throw new IllegalStateException(file + " failed");
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
