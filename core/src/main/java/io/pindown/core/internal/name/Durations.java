package io.pindown.core.internal.name;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a duration from a command line or a property. */
public final class Durations {
  private static final Pattern FORM =
      Pattern.compile("(\\d{1,9}(?:\\.\\d{1,9})?|\\.\\d{1,9})\\s*(ms|s|secs?|seconds?|m|min|h)");

  private Durations() {}

  /** Reads a number and its unit, such as {@code 250ms} or {@code 0.5 s}, to the millisecond. */
  public static Duration parse(String text) {
    Matcher parts = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
    if (!parts.matches()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "'" + text + "' is not a duration; write it like 250ms, 30s, 5m or 1h.");
    }
    long unit =
        switch (parts.group(2)) {
          case "ms" -> 1;
          case "m", "min" -> 60_000;
          case "h" -> 3_600_000;
          default -> 1000;
        };
    return Duration.ofMillis(
        new BigDecimal(parts.group(1)).multiply(BigDecimal.valueOf(unit)).longValue());
  }
}
