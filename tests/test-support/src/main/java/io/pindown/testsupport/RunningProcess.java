package io.pindown.testsupport;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A child process that a test talks to while it runs. Closing it kills it. */
public final class RunningProcess implements AutoCloseable {
  private static final Duration LIMIT = Duration.ofMinutes(8);

  private final Process process;
  private final List<String> lines = new ArrayList<>();

  /** Starts a command, and kills it if it runs for too long. */
  public RunningProcess(List<String> command) throws IOException {
    process = new ProcessBuilder(command).redirectErrorStream(true).start();
    var _ =
        process
            .onExit()
            .orTimeout(LIMIT.toSeconds(), TimeUnit.SECONDS)
            .whenComplete((_, _) -> process.toHandle().destroyForcibly());
  }

  /**
   * Reads on until a line holds the pattern, and returns the pattern's last group. Between calls
   * nothing is read, so a process that writes much has to wait.
   */
  public String await(String regex) throws IOException {
    Pattern pattern = Pattern.compile(regex);
    for (Optional<String> line = nextLine(); line.isPresent(); line = nextLine()) {
      Matcher matcher = pattern.matcher(line.get());
      if (matcher.find()) {
        return matcher.group(matcher.groupCount());
      }
    }
    throw new AssertionError("No '" + regex + "' in:\n" + String.join("\n", lines));
  }

  /** Reads to the end of its output. */
  public Command awaitEnd() throws InterruptedException {
    process.inputReader().lines().forEach(lines::add);
    process.waitFor();
    return new Command(process.exitValue(), String.join("\n", lines));
  }

  /** Writes a line to its standard input. */
  public void tell(String line) throws IOException {
    process.getOutputStream().write((line + "\n").getBytes(UTF_8));
    process.getOutputStream().flush();
  }

  /** Sends a signal, such as KILL or STOP. */
  public void signal(String name) {
    Command.run(List.of("sh", "-c", "kill -" + name + " " + process.pid())).succeeded();
  }

  /** Returns its process id. */
  public long pid() {
    return process.pid();
  }

  /** Kills it, and waits until it is gone. */
  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    kill();
  }

  private Optional<String> nextLine() throws IOException {
    Optional<String> line = Optional.ofNullable(process.inputReader().readLine());
    line.ifPresent(lines::add);
    return line;
  }
}
