package io.pindown.it.limits;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.pindown.Pindown;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.SimulatorDriver;
import io.pindown.ffi.verbs.VerbsDriver;
import io.pindown.spi.Driver;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Pindown's jars merged into one, as a shade plugin does by default: the last file of a name wins.
 */
class ShadedJarTest {
  private static final String ADVICE = "ServicesResourceTransformer";

  @TempDir Path merged;

  @Test
  void lostDriversAreBlamedOnTheServiceFilesUntilThoseAreMerged() throws Exception {
    String generic = "io.pindown.driver.verbs.internal.GenericDriver";
    for (Class<?> member :
        List.of(
            Pindown.class,
            Driver.class,
            VerbsDriver.class,
            PindownBuilder.class,
            Class.forName(generic),
            SimulatorDriver.class)) {
      Path source = Path.of(member.getProtectionDomain().getCodeSource().getLocation().toURI());
      try (FileSystem jar = Files.isDirectory(source) ? null : FileSystems.newFileSystem(source)) {
        copyAll(jar == null ? source : jar.getPath("/"));
      }
    }
    assertThat(failureToOpen()).contains("Devices: sim.", ADVICE);

    Files.write(
        merged.resolve("META-INF/services/" + Driver.class.getName()),
        List.of(generic, SimulatorDriver.class.getName()));
    assertThat(failureToOpen()).doesNotContain(ADVICE);
    assertThat(catchThrowable(() -> Pindown.load().open("absent"))).hasMessageNotContaining(ADVICE);
  }

  private void copyAll(Path root) throws IOException {
    try (Stream<Path> files = Files.walk(root)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        Path copy = merged.resolve(root.relativize(file).toString());
        Files.createDirectories(copy.getParent());
        Files.copy(file, copy, StandardCopyOption.REPLACE_EXISTING);
      }
    }
  }

  private String failureToOpen() throws Exception {
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    URL[] classPath = {merged.toUri().toURL()};
    try (URLClassLoader loader =
        new URLClassLoader(classPath, ClassLoader.getPlatformClassLoader())) {
      thread.setContextClassLoader(loader);
      Class<?> api = loader.loadClass(Pindown.class.getName());
      Object pindown = api.getMethod("load").invoke(null);
      return catchThrowable(() -> api.getMethod("open", String.class).invoke(pindown, "absent"))
          .getCause()
          .getMessage();
    } finally {
      thread.setContextClassLoader(usual);
    }
  }
}
