package io.pindown.cli.internal.ping;

import io.pindown.cli.internal.command.Failures;
import io.pindown.spi.Sizes;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads the values of {@code ping --sizes}. */
final class SizeList {
  /**
   * 4,096 could be one size or two. Nobody writes a size with a leading zero, so there it is one.
   */
  private static final Pattern GROUPED = Pattern.compile("(^|.*[,;\\s])\\d{1,3},0\\d\\d(\\D.*|$)");

  private static final Pattern SEPARATOR = Pattern.compile("\\s*[,;]\\s*|\\s+(?=\\d)");

  private SizeList() {}

  /** Returns the different sizes in ascending order. */
  static List<Long> parse(List<String> lists) {
    return lists.stream().flatMap(SizeList::split).map(SizeList::size).distinct().sorted().toList();
  }

  private static Stream<String> split(String list) {
    if (GROUPED.matcher(list).matches()) {
      throw Failures.mistake(
          "In --sizes a comma separates two sizes. Write '"
              + list
              + "' without thousands separators.");
    }
    return Stream.of(SEPARATOR.split(list.strip().replaceFirst("[,;]$", ""), -1));
  }

  private static long size(String text) {
    long size = Sizes.parse(text);
    if (size < 1 || size > PingProtocol.MAX_SIZE) {
      throw Failures.mistake(
          "Each of --sizes must be from 1 byte to %s, and '%s' is not."
              .formatted(Sizes.format(PingProtocol.MAX_SIZE), text));
    }
    return size;
  }
}
