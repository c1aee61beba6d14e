package io.pindown.cli.internal.extents;

import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.spi.Sizes;
import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One column of numbers.
 *
 * @param name what messages call it
 * @param notation what is known of its numbers: a unit, "hex", or nothing
 */
record Column(int index, String name, String notation) {
  private static final Pattern AS_TEXT = Pattern.compile("'(.*)|=\"(.*)\"");
  private static final Pattern GROUPED =
      Pattern.compile(
          "\\d{1,3}(?:(?:\\.\\d{3}){2,6}|(?:['\u2019]\\d{3}){1,6}|(?:,\\d\\d){1,8},\\d{3})");
  private static final Pattern ZERO_DECIMALS = Pattern.compile("[.,]00?$");
  private static final Pattern SCIENTIFIC = Pattern.compile("\\d([.,]\\d{1,20})?[eE]\\+\\d\\d?");
  private static final Pattern ONE_POINT = Pattern.compile("[1-9]\\d{0,2}\\.\\d{3}");

  Column asHex() {
    return new Column(index, name, "hex");
  }

  /** Returns a row's cell, without the marks by which a spreadsheet keeps a number as text. */
  String text(Row row) {
    Matcher asText = AS_TEXT.matcher(row.cell(index));
    return asText.matches() ? asText.group(asText.start(1) >= 0 ? 1 : 2) : row.cell(index);
  }

  long read(Row row) {
    try {
      return parse(text(row));
    } catch (PindownException e) {
      throw row.mistake(Failures.message(e));
    }
  }

  private long parse(String cell) {
    if (cell.isEmpty()) {
      throw Failures.mistake("The " + name + " is missing.");
    }
    boolean hex = cell.regionMatches(true, 0, "0x", 0, 2);
    if (notation.equals("hex")) {
      return Sizes.parse(hex ? cell : "0x" + cell);
    }
    boolean bytes = !notation.matches("[kmgt]i?b?");
    String text = SCIENTIFIC.matcher(cell).matches() ? withoutExponent(cell, bytes) : cell;
    // Two decimals after grouped digits, as a number format adds them.
    text = ZERO_DECIMALS.matcher(text).replaceFirst("");
    // There are no fractions of a byte, so there a point can only group thousands.
    if (GROUPED.matcher(text).matches() || (bytes && ONE_POINT.matcher(text).matches())) {
      text = text.replaceAll("\\D", "");
    }
    text = text.replaceFirst("^(\\d+),(\\d\\d?)(?!\\d|,)", "$1.$2");
    if (bytes) {
      return Sizes.parse(text);
    }
    if (hex) {
      throw Failures.mistake(
          "The %s '%s' is hexadecimal, under a header with a unit. Write it in decimal."
              .formatted(name, text));
    }
    return Sizes.parse(text.matches("[^a-zA-Z]*") ? text + " " + notation : text);
  }

  /**
   * Spells out a number with an exponent. The last three digits of a byte count may be missing: if
   * they were not zeros, the result is not whole pages, and the layout is refused later.
   */
  private String withoutExponent(String scientific, boolean bytes) {
    BigDecimal number = new BigDecimal(scientific.replace(',', '.'));
    if (number.scale() < (bytes ? -3 : 0)) {
      throw Failures.mistake(
          "The spreadsheet has rounded the %s to '%s'. Format the column as text, and enter it again."
              .formatted(name, scientific));
    }
    return number.stripTrailingZeros().toPlainString();
  }
}
