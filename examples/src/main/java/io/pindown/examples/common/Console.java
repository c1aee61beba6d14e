package io.pindown.examples.common;

import io.pindown.PindownException;
import java.io.IOException;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ScopeType;

/** How the examples with a command line print their lines and their failures. */
public final class Console {
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private Console() {}

  /** Returns a command line that reports an expected failure in one line, with exit code 1. */
  public static CommandLine commandLine(Object command) {
    CommandLine parser = new CommandLine(command);
    OptionSpec.Builder help = OptionSpec.builder("-h", "--help").description("Shows this help.");
    parser.getCommandSpec().addOption(help.usageHelp(true).scopeType(ScopeType.INHERIT).build());
    return parser
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler((failure, line, _) -> {
          if (!(failure instanceof IOException || failure instanceof PindownException)) {
            throw failure;
          }
          line.getErr().println(printable(String.valueOf(failure.getMessage())));
          return 1;
        });
  }

  /** Spells out the characters that a terminal would act on or hide, since a peer may send any. */
  public static String printable(String text) {
    return UNPRINTABLE
        .matcher(text)
        .replaceAll(match -> "\\\\u%04x".formatted(match.group().codePointAt(0)));
  }
}
