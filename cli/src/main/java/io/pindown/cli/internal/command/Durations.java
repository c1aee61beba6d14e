package io.pindown.cli.internal.command;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a time from the command line. */
public final class Durations {
  private static final Pattern TIME =
      Pattern.compile("(?i)(\\d{1,9}(?:\\.\\d{1,9})?|\\.\\d{1,9})\\s*(ms|s|secs?|seconds?)?");

  private Durations() {}

  /** Reads seconds such as {@code 10}, {@code 0.5} or {@code 2s}, or {@code 500ms}. */
  public static Duration parse(String text) {
    Matcher time = TIME.matcher(text.strip());
    if (time.matches()) {
      int digits = "ms".equalsIgnoreCase(time.group(2)) ? 0 : 3;
      long millis = new BigDecimal(time.group(1)).movePointRight(digits).longValue();
      if (millis >= 1 && millis <= Duration.ofDays(1).toMillis()) {
        return Duration.ofMillis(millis);
      }
    }
    throw Failures.mistake(
        "'" + text + "' is not a time from 1 ms to a day. Write it like 10, 0.5 or 500ms.");
  }
}
