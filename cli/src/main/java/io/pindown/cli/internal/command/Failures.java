package io.pindown.cli.internal.command;

import com.google.inject.ProvisionException;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.output.Json;
import io.pindown.cli.internal.output.Terminal;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Turns whatever ends a command early into a message and an exit code. */
@SuppressWarnings("AnnotateFormatMethod") // the annotation is not a dependency
public record Failures(Terminal terminal, boolean json) {
  private static final int MISTAKE = 2;
  private static final int CANNOT = 3;
  private static final int BUG = 4;

  /** Returns the exception for a user's mistake. */
  public static PindownException mistake(String format, Object... values) {
    return new PindownException(Reason.INVALID_ARGUMENT, format.formatted(values));
  }

  /** Returns the exception for something that this machine or device cannot do. */
  public static PindownException of(Reason reason, String format, Object... values) {
    return new PindownException(reason, format.formatted(values));
  }

  public static String message(Throwable thrown) {
    return Objects.requireNonNullElse(thrown.getMessage(), thrown.toString());
  }

  public static boolean isMistake(PindownException e) {
    return e.reason() == Reason.INVALID_ARGUMENT || e.reason() == Reason.NOT_FOUND;
  }

  public int usage(ParameterException e) {
    String message = message(e);
    if (e.getCause() instanceof PindownException cause && e.getArgSpec() instanceof OptionSpec of) {
      message = "Invalid value for option '" + of.longestName() + "': " + message(cause);
    } else if (e instanceof UnmatchedArgumentException typo && !typo.getSuggestions().isEmpty()) {
      message += ". Did you mean " + String.join(" or ", typo.getSuggestions()) + "?";
    }
    report(Reason.INVALID_ARGUMENT.name(), message);
    if (e.getCommandLine().getParent() == null) {
      e.getCommandLine().usage(terminal.err());
    } else {
      terminal.err().println("See 'pindown " + e.getCommandLine().getCommandName() + " --help'.");
    }
    return MISTAKE;
  }

  public int thrown(Throwable thrown) {
    if (thrown instanceof ProvisionException && thrown.getCause() != null) {
      return thrown(thrown.getCause());
    }
    if (thrown instanceof PindownException e) {
      report(e.reason().name(), message(e));
      return isMistake(e) ? MISTAKE : CANNOT;
    }
    if (thrown instanceof OutOfMemoryError) {
      String remedy = "Ask for less, or raise the heap as in PINDOWN_OPTS=-Xmx8g.";
      return thrown(of(Reason.OUT_OF_MEMORY, "Out of memory (%s). %s", message(thrown), remedy));
    }
    report("BUG", "A bug in Pindown or in a plugin: " + thrown);
    thrown.printStackTrace(terminal.err());
    return BUG;
  }

  /** Flushes the output. If some of it was lost, a success is none. */
  public int finish(int code) {
    // A pipe fails only when its reader has left, as head does, and that is no error.
    if (!terminal.finish() && !Boolean.getBoolean("pindown.cli.stdoutIsPipe") && code == 0) {
      terminal.error("Cannot write all of the output.");
      return CANNOT;
    }
    return code;
  }

  private void report(String reason, String message) {
    terminal.error(message);
    if (json) {
      terminal.json(Map.of("error", new Json().with("reason", reason).with("message", message)));
    }
  }
}
