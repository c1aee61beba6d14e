package io.pindown.examples;

import static picocli.CommandLine.ScopeType.INHERIT;

import io.pindown.Device;
import io.pindown.Pindown;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The base of the examples with a server and a client: their options, output and failures. */
@Command(showDefaultValues = true, scope = INHERIT)
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public abstract class Console {
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  @Spec CommandSpec spec;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = INHERIT)
  boolean help;

  @Option(
      names = "--device",
      scope = INHERIT,
      description = "Default: the first adapter. fabric:tcp needs none.")
  protected @Nullable String device;

  @Option(names = "--host", scope = INHERIT, description = "The server. It authenticates nobody.")
  protected String host = "127.0.0.1";

  @Option(names = "--port", scope = INHERIT, description = "The server's; with 0 it picks one.")
  protected int port = 7471;

  @Option(names = "--timeout", scope = INHERIT, description = "The longest wait for an answer.")
  protected int seconds = 10;

  /** Whether the server is in this process, as a simulator needs. */
  protected boolean inOneProcess;

  public void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  /** Returns a command line that reports an expected failure in one line, with exit code 1. */
  public CommandLine commandLine() {
    return new CommandLine(this)
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler((failure, line, _) -> {
          if (!(failure instanceof IOException) && Launcher.ourCause(failure) == null) {
            throw failure;
          }
          line.getErr().println(printable(String.valueOf(failure.getMessage())));
          return 1;
        });
  }

  protected InetSocketAddress address() throws IOException {
    require(port >= 0 && port <= 65_535, "--port must be from 0 to 65535.");
    InetSocketAddress address = new InetSocketAddress(host, port);
    if (address.isUnresolved()) {
      throw new IOException("Cannot find the host '" + host + "'.");
    }
    return address;
  }

  protected Duration timeout() {
    require(seconds >= 1 && seconds <= 86_400, "--timeout must be from 1 to 86400 seconds.");
    return Duration.ofSeconds(seconds);
  }

  protected Device open() {
    require(
        inOneProcess || device == null || !device.matches("(?i)\\s*sim([:?].*)?\\s*"),
        "A simulator's keys work only in its own process. Use --device fabric:tcp.");
    return device == null ? Pindown.load().open() : Pindown.load().open(device);
  }

  /** Reports a mistake in the command line unless it is valid. */
  protected void require(boolean valid, String message) {
    if (!valid) {
      throw new ParameterException(spec.commandLine(), message);
    }
  }

  protected void print(String line) {
    spec.commandLine().getOut().println(printable(line));
  }

  /** Spells out the characters that a terminal would act on or hide, since a peer may send any. */
  private static String printable(String text) {
    return UNPRINTABLE
        .matcher(text)
        .replaceAll(match -> "\\\\u%04x".formatted(match.group().codePointAt(0)));
  }
}
