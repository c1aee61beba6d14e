package io.pindown.examples.common;

import io.pindown.PindownException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.regex.Pattern;
import picocli.CommandLine;

/** How the examples with a command line print their lines and their failures. */
public final class Console {
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private Console() {}

  /** Returns a command line that reports an expected failure in one line, with exit code 1. */
  public static CommandLine commandLine(Object command) {
    return new CommandLine(command)
        .setExpandAtFiles(false)
        .setExecutionExceptionHandler((failure, line, _) -> {
          if (!(failure instanceof IOException || failure instanceof PindownException)) {
            throw failure;
          }
          line.getErr().println(printable(explain(failure)));
          return 1;
        });
  }

  /** Spells out the characters that a terminal would act on or hide, since a peer may send any. */
  public static String printable(String text) {
    return UNPRINTABLE
        .matcher(text)
        .replaceAll(match -> "\\\\u%04x".formatted(match.group().codePointAt(0)));
  }

  /** Adds the cause to the failures whose own message is only a file's name. */
  private static String explain(Exception failure) {
    return switch (failure) {
      case NoSuchFileException e -> e.getFile() + " does not exist.";
      case NotDirectoryException e -> e.getFile() + " is not a folder.";
      case FileAlreadyExistsException e -> e.getFile() + " is not a folder.";
      case AccessDeniedException e -> "Permission denied: " + e.getFile();
      default -> String.valueOf(failure.getMessage());
    };
  }
}
