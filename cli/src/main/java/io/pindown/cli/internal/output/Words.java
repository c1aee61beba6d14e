package io.pindown.cli.internal.output;

import io.pindown.DriverInfo;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Small pieces of text. */
public final class Words {
  private Words() {}

  public static String hex(long value) {
    return "0x" + Long.toHexString(value);
  }

  public static String number(long value) {
    return String.format(Locale.ROOT, "%,d", value);
  }

  public static String count(long count, String noun) {
    return number(count) + " " + noun + (count == 1 ? "" : "s");
  }

  /** Returns a constant as the command spells it. */
  public static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** Shortens a piece of the user's input that a message quotes. */
  public static String abbreviate(String text) {
    return text.length() > 60 ? text.substring(0, 60) + "..." : text;
  }

  /** Ends a clause with one full stop, whether or not it came with one. */
  public static String sentence(String clause) {
    return clause.endsWith(".") ? clause : clause + ".";
  }

  /** Returns a sentence for each driver that failed to load. */
  public static Stream<String> notLoaded(List<DriverInfo> drivers) {
    return drivers.stream()
        .filter(driver -> !driver.isLoaded())
        .map(driver -> sentence(driver.name() + " is not loaded: " + driver.problem().orElse("")));
  }
}
