package io.pindown.cli.internal.extents;

import io.pindown.Extent;
import io.pindown.cli.internal.command.Failures;
import io.pindown.spi.Sizes;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Which cells of a row hold an extent, and how they are written.
 *
 * @param width the number of cells that a row may fill
 * @param header the header's cells, or none
 */
record CsvColumns(Column address, Column length, int width, List<String> header) {
  private static final String NOTE = "(?:in)?(hex|dec(?:imal)?|b|bytes|[kmgt]i?b?)?";
  private static final Pattern ADDRESS =
      Pattern.compile(
          "(?:extent)?(?:(?:bus|dma|phys|physical|start|base)?addr(?:ess)?|start|base|bus|pa|phys)"
              + NOTE);
  private static final Pattern LENGTH =
      Pattern.compile("(?:extent)?(?:length|len|size|bytes|bytecount|bytelength)" + NOTE);

  private static final Pattern AS_TEXT = Pattern.compile("'(.*)|=\"(.*)\"");
  private static final Pattern GROUPED =
      Pattern.compile(
          "\\d{1,3}(?:(?:\\.\\d{3}){2,6}|(?:['\u2019]\\d{3}){1,6}|(?:,\\d\\d){1,8},\\d{3})");
  private static final Pattern ZERO_DECIMALS = Pattern.compile("[.,]00?$");
  private static final Pattern SCIENTIFIC = Pattern.compile("\\d([.,]\\d{1,20})?[eE]\\+\\d\\d?");
  private static final Pattern ONE_POINT = Pattern.compile("[1-9]\\d{0,2}\\.\\d{3}");

  /**
   * One column.
   *
   * @param note what the header says of its numbers: a unit, "hex", or nothing
   */
  record Column(int index, String name, String note) {
    String cell(List<String> cells) {
      return index < cells.size() ? cells.get(index) : "";
    }

    long read(List<String> cells) {
      String text = cell(cells);
      Matcher asText = AS_TEXT.matcher(text);
      if (asText.matches()) {
        text = asText.group(asText.start(1) >= 0 ? 1 : 2);
      }
      if (text.isEmpty()) {
        throw Failures.mistake("The " + name + " is missing.");
      }
      boolean hex = text.regionMatches(true, 0, "0x", 0, 2);
      if (note.equals("hex")) {
        return Sizes.parse(hex ? text : "0x" + text);
      }
      boolean bytes = !note.matches("[kmgt]i?b?");
      if (SCIENTIFIC.matcher(text).matches()) {
        text = plain(text, bytes);
      }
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
      return Sizes.parse(text.matches("[^a-zA-Z]*") ? text + " " + note : text);
    }

    /**
     * Spells out a number with an exponent. Up to three digits of a byte count may be missing: had
     * they not been zeros, the result would not be whole pages, and the layout is refused.
     */
    private String plain(String scientific, boolean bytes) {
      BigDecimal number = new BigDecimal(scientific.replace(',', '.'));
      if (number.scale() < (bytes ? -3 : 0)) {
        throw Failures.mistake(
            "The spreadsheet has rounded the %s to '%s'. Format the column as text, and enter it again."
                .formatted(name, scientific));
      }
      return number.stripTrailingZeros().toPlainString();
    }
  }

  /** Recognises a header. */
  static Optional<CsvColumns> ofHeader(List<String> cells) {
    List<Column> addresses = find(cells, ADDRESS, "address");
    List<Column> lengths = find(cells, LENGTH, "length");
    if (addresses.isEmpty() || lengths.isEmpty()) {
      return Optional.empty();
    }
    for (List<Column> found : List.of(addresses, lengths)) {
      if (found.size() > 1) {
        throw Failures.mistake(
            "Both '%s' and '%s' could be the %s. Rename or remove one."
                .formatted(
                    found.get(0).cell(cells), found.get(1).cell(cells), found.get(0).name()));
      }
    }
    return Optional.of(
        new CsvColumns(addresses.getFirst(), lengths.getFirst(), cells.size(), cells));
  }

  /** Recognises the first row of a file without a header: two cells, the first a number. */
  static Optional<CsvColumns> ofData(List<String> cells) {
    int[] filled = IntStream.range(0, cells.size()).filter(i -> !cells.get(i).isEmpty()).toArray();
    if (filled.length != 2 || !cells.get(filled[0]).matches("['=\"]*\\d.*")) {
      return Optional.empty();
    }
    return Optional.of(
        new CsvColumns(
            new Column(filled[0], "address", ""),
            new Column(filled[1], "length", ""),
            filled[1] + 1,
            List.of()));
  }

  boolean isHeader(List<String> cells) {
    return cells.equals(header);
  }

  String addressCell(List<String> cells) {
    return address.cell(cells);
  }

  Extent extent(List<String> cells) {
    // An unquoted 12,288 is two cells, and must not be read as 12.
    for (int index = width; index < cells.size(); index++) {
      if (!cells.get(index).isEmpty()) {
        throw Failures.mistake(
            "'%s' is beyond the last column. Quote numbers that have commas in them."
                .formatted(cells.get(index)));
      }
    }
    return new Extent(address.read(cells), length.read(cells));
  }

  private static List<Column> find(List<String> cells, Pattern titles, String name) {
    return IntStream.range(0, cells.size())
        .boxed()
        .<Column>mapMulti((index, found) -> {
          // Delimiters stay, so that a row split in the wrong dialect matches nothing.
          String title =
              cells.get(index).toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\d,;|\t]", "");
          Matcher matcher = titles.matcher(title);
          if (matcher.matches()) {
            found.accept(new Column(index, name, matcher.start(1) < 0 ? "" : matcher.group(1)));
          }
        })
        .toList();
  }
}
