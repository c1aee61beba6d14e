package io.pindown.testsupport;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * A child process that has run to its end.
 *
 * @param exitCode its exit code
 * @param output its standard output and error, mixed
 */
public record Command(int exitCode, String output) {
  private static final Duration LIMIT = Duration.ofMinutes(4);

  /** Runs a command. */
  public static Command run(List<String> command) {
    return run(command, Map.of());
  }

  /** Runs a command with more environment variables. */
  public static Command run(List<String> command, Map<String, String> environment) {
    return run(command, environment, LIMIT);
  }

  /** Runs a command, and kills it if it takes longer than the limit. */
  public static Command run(List<String> command, Map<String, String> environment, Duration limit) {
    try {
      Path log = Files.createTempFile("pindown", ".log");
      ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
      builder.environment().putAll(environment);
      Process process = builder.redirectOutput(log.toFile()).start();
      try {
        process.getOutputStream().close();
        boolean ended = process.waitFor(limit);
        String output = new String(Files.readAllBytes(log), UTF_8);
        if (!ended) {
          throw new AssertionError(command + " did not end within " + limit + ":\n" + output);
        }
        return new Command(process.exitValue(), output);
      } finally {
        process.destroyForcibly();
        Files.delete(log);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new AssertionError("Interrupted while running " + command, e);
    }
  }

  /** Returns the output, and fails the test unless the exit code is 0. */
  public String succeeded() {
    if (exitCode != 0) {
      throw new AssertionError("Exit code " + exitCode + ":\n" + output);
    }
    return output;
  }
}
