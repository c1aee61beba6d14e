package io.pindown.testsupport;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/** What a test needs of the machine. Without it the test is skipped, or fails in a full run. */
public final class Facilities {
  private Facilities() {}

  /** Goes on only if the facility is present; {@code what} names it for the reader of a skip. */
  public static void require(boolean present, String what) {
    if (!present && isFullRun()) {
      throw new AssertionError("A full run needs " + what);
    }
    assumeTrue(present, () -> "needs " + what);
  }

  /** Returns whether this is {@code bin/test --all}. */
  public static boolean isFullRun() {
    return Boolean.getBoolean("pindown.test.all");
  }

  /** Goes on only on Linux. */
  public static void requireLinux() {
    require(System.getProperty("os.name").equals("Linux"), "Linux");
  }

  /** Goes on only as root in a full run, since such tests may change the machine's settings. */
  public static void requirePrivileges() {
    assumeTrue(isFullRun(), "privileged tests run only under bin/test --all");
    require("root".equals(System.getProperty("user.name")), "root");
  }

  /** Goes on only if a program is on the path. */
  public static void requireProgram(String name) {
    String[] folders = System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1);
    require(
        Arrays.stream(folders).anyMatch(folder -> Files.isExecutable(Path.of(folder, name))),
        "the program " + name);
  }

  /** Returns a file of the checkout in which the tests run. */
  static Path inCheckout(String name) {
    return Stream.iterate(Path.of("").toAbsolutePath(), folder -> folder != null, Path::getParent)
        .map(folder -> folder.resolve(name))
        .filter(Files::exists)
        .findFirst()
        .orElseThrow(() -> new IllegalStateException("Run the tests inside the checkout."));
  }
}
