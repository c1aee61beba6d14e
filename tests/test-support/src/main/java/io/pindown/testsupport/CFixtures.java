package io.pindown.testsupport;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Builds the C programs and libraries under a module's {@code src/test/c}. */
public final class CFixtures {
  private CFixtures() {}

  /**
   * Compiles a source file into {@code target/fixtures}, unless its folder has not changed since.
   *
   * @param source the file, relative to the module that is under test
   * @param flags more arguments for gcc, such as {@code -shared} or {@code -libverbs}
   */
  public static synchronized Path build(String source, String... flags) {
    Facilities.requireLinux();
    Path input = Path.of(source).toAbsolutePath();
    String name = input.getFileName().toString().replaceFirst("\\.c$", "");
    Path output = Path.of("target", "fixtures", name + String.join("", flags)).toAbsolutePath();
    try (Stream<Path> sources = Files.walk(input.getParent())) {
      if (sources.allMatch(
          file -> file.toFile().lastModified() <= output.toFile().lastModified())) {
        return output;
      }
      Files.createDirectories(output.getParent());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Facilities.requireProgram("gcc");
    if (List.of(flags).contains("-libverbs")) {
      Facilities.require(
          Files.exists(Path.of("/usr/include/infiniband/verbs.h")), "libibverbs-dev");
    }

    List<String> gcc = new ArrayList<>(List.of("gcc", "-O2", "-fPIC", "-Wall", "-Werror"));
    gcc.addAll(List.of("-o", output.toString(), input.toString()));
    gcc.addAll(List.of(flags));
    Command.run(gcc).succeeded();
    return output;
  }
}
