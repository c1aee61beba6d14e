package io.pindown.cli.internal.command;

import com.google.inject.ProvisionException;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.output.Terminal;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns whatever ends a command early into a message and an exit code. */
public record Failures(Terminal terminal, boolean json) {
  private record Failure(String reason, String message) {}

  /** Returns the exception for a user's mistake. */
  public static PindownException mistake(String message) {
    return new PindownException(Reason.INVALID_ARGUMENT, message);
  }

  public static String message(Throwable thrown) {
    return Objects.requireNonNullElse(thrown.getMessage(), thrown.toString());
  }

  public int usage(ParameterException e) {
    String message = message(e);
    if (e instanceof UnmatchedArgumentException unmatched) {
      List<String> near = unmatched.getSuggestions();
      message += near.isEmpty() ? "" : ". Did you mean " + String.join(" or ", near) + "?";
    }
    report(Reason.INVALID_ARGUMENT.name(), message);
    if (e.getCommandLine().getParent() == null) {
      e.getCommandLine().usage(terminal.err());
    } else {
      terminal.err().println("See 'pindown " + e.getCommandLine().getCommandName() + " --help'.");
    }
    return ExitCode.MISTAKE;
  }

  public int thrown(Throwable thrown) {
    if (thrown instanceof ProvisionException && thrown.getCause() != null) {
      return thrown(thrown.getCause());
    }
    if (thrown instanceof PindownException e) {
      report(e.reason().name(), message(e));
      return isMistake(e) ? ExitCode.MISTAKE : ExitCode.CANNOT;
    }
    if (thrown instanceof OutOfMemoryError) {
      report(
          Reason.OUT_OF_MEMORY.name(),
          "Out of memory (%s). Ask for less, or raise the heap as in PINDOWN_OPTS=-Xmx8g."
              .formatted(message(thrown)));
      return ExitCode.CANNOT;
    }
    report("BUG", "A bug in Pindown or in a plugin: " + thrown);
    thrown.printStackTrace(terminal.err());
    return ExitCode.BUG;
  }

  public static boolean isMistake(PindownException e) {
    return e.reason() == Reason.INVALID_ARGUMENT || e.reason() == Reason.NOT_FOUND;
  }

  private void report(String reason, String message) {
    terminal.error(message);
    if (json) {
      terminal.json(Map.of("error", new Failure(reason, message)));
    }
  }
}
