package io.pindown.examples.common;

import io.pindown.PindownException;
import java.io.IOException;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** The base of the examples with a command line: how they print their lines and their failures. */
@Command(showDefaultValues = true, scope = ScopeType.INHERIT)
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public abstract class Console {
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  @Spec CommandSpec spec;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Shows this help.")
  boolean help;

  /** Returns a command line that reports an expected failure in one line, with exit code 1. */
  public CommandLine commandLine() {
    return new CommandLine(this)
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler((failure, line, _) -> {
          if (!(failure instanceof IOException || failure instanceof PindownException)) {
            throw failure;
          }
          line.getErr().println(printable(String.valueOf(failure.getMessage())));
          return 1;
        });
  }

  /** Prints a line of the result. */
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
