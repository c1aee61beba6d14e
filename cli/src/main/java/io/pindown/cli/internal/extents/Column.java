package io.pindown.cli.internal.extents;

import io.pindown.cli.internal.command.Failures;
import io.pindown.spi.Sizes;
import java.math.BigDecimal;
import java.util.regex.Pattern;

/**
 * One column of numbers.
 *
 * @param name what messages call it
 * @param notation what is known of its numbers: a unit, "hex", or nothing
 */
record Column(int index, String name, String notation) {
  private static final Pattern GROUPED =
      Pattern.compile(
          "\\d{1,3}(?:(?:\\.\\d{3}){2,6}|(?:['\u2019]\\d{3}){1,6}|(?:,\\d\\d){1,8},\\d{3})");

  /** Returns a row's cell, without the marks by which a spreadsheet keeps a number as text. */
  String text(Row row) {
    return row.cell(index).replaceFirst("^(?:'(.*)|=\"(.*)\")$", "$1$2");
  }

  long read(Row row) {
    String cell = text(row);
    if (cell.isEmpty()) {
      throw Failures.mistake("The %s is missing.", name);
    }
    boolean hex = cell.regionMatches(true, 0, "0x", 0, 2);
    if (notation.equals("hex")) {
      return Sizes.parse(hex ? cell : "0x" + cell);
    }
    boolean bytes = !notation.matches("[kmgt]i?b?");
    if (hex && !bytes) {
      throw Failures.mistake(
          "The %s '%s' is hexadecimal, under a header with a unit. Write it in decimal.",
          name, cell);
    }
    // A number format may add two decimals.
    String text = withoutExponent(cell, bytes).replaceFirst("[.,]00?$", "");
    // There are no fractions of a byte, so there a point can only group thousands.
    if (GROUPED.matcher(text).matches() || (bytes && text.matches("[1-9]\\d{0,2}\\.\\d{3}"))) {
      text = text.replaceAll("\\D", "");
    }
    // Pages are no fraction of a KiB, but 12.288 may as well count thousands of bytes as of KiB.
    if (notation.startsWith("k") && text.matches("[1-9]\\d{0,2}\\.(?!000)\\d{3}")) {
      throw Failures.mistake("'%s' is ambiguous. Write whole KiB, with no separator.", cell);
    }
    text = text.replaceFirst("^(\\d+),(\\d\\d?)(?!\\d|,)", "$1.$2");
    return Sizes.parse(!bytes && text.matches("[^a-zA-Z]*") ? text + " " + notation : text);
  }

  /**
   * Spells out a number with an exponent. The last three digits of a byte count may be missing: if
   * they were not zeros, the result is not whole pages, and the layout is refused later.
   */
  private String withoutExponent(String cell, boolean bytes) {
    if (!cell.matches("\\d([.,]\\d{1,20})?[eE]\\+\\d\\d?")) {
      return cell;
    }
    BigDecimal number = new BigDecimal(cell.replace(',', '.'));
    if (number.scale() < (bytes ? -3 : 0)) {
      String remedy = "Format the column as text, and enter it again.";
      throw Failures.mistake("The spreadsheet has rounded the %s to '%s'. %s", name, cell, remedy);
    }
    return number.stripTrailingZeros().toPlainString();
  }
}
