package io.pindown.testsupport;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Command lines that run on the stand-in for EFA, through {@code bin/fake-efa}. */
public final class FakeEfa {
  private FakeEfa() {}

  /**
   * Returns a command that runs another on the stand-in, or skips the test if that cannot be built.
   *
   * @param options those of {@code bin/fake-efa}, such as {@code "--generation", "read"}
   */
  public static List<String> run(List<String> command, String... options) {
    Facilities.requireLinux();
    Facilities.requireProgram("gcc");
    Facilities.require(Files.exists(Path.of("/usr/include/infiniband/efadv.h")), "libibverbs-dev");
    return Stream.of(List.of(script().toString()), List.of(options), command)
        .flatMap(List::stream)
        .toList();
  }

  private static Path script() {
    return Stream.iterate(Path.of("").toAbsolutePath(), folder -> folder != null, Path::getParent)
        .map(folder -> folder.resolve("bin/fake-efa"))
        .filter(Files::exists)
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("Run the tests inside the checkout."));
  }
}
