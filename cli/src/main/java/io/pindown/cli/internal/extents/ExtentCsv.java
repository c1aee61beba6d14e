package io.pindown.cli.internal.extents;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/**
 * Reads extents from CSV as spreadsheets save it. Only rows above a recognised header are passed
 * over as titles: without one, a first row that does not parse could be a mistyped extent.
 */
final class ExtentCsv {
  /** The comma comes last, since it is also found inside the numbers of the other dialects. */
  private static final List<Character> DELIMITERS = List.of('\t', ';', '|', ',');

  private static final int HEADER_WITHIN_ROWS = 50;
  private static final Pattern TOTAL = Pattern.compile("(?i)(grand |sub)?(totals?|sum):?");
  private static final Pattern PADDING = Pattern.compile("^[\\h\\v]+|(?<![\\h\\v])[\\h\\v]+$");

  private static final Pattern FULL_WIDTH = Pattern.compile("[\\uff01-\\uff5e]+");

  private record Row(long line, List<String> cells) {}

  private ExtentCsv() {}

  static List<Extent> parse(String name, byte[] bytes) {
    String text = decode(name, bytes).replaceFirst("^\"?sep=.\"?", "");
    try {
      for (char delimiter : DELIMITERS) {
        for (Row row : sample(text, delimiter)) {
          Optional<CsvColumns> header = CsvColumns.ofHeader(row.cells());
          if (header.isPresent()) {
            return extents(text, delimiter, header.get(), row.line());
          }
        }
      }
      for (char delimiter : DELIMITERS) {
        Optional<CsvColumns> columns =
            sample(text, delimiter).stream()
                .findFirst()
                .flatMap(row -> CsvColumns.ofData(row.cells()));
        if (columns.isPresent()) {
          return extents(text, delimiter, columns.get(), 0);
        }
      }
    } catch (PindownException e) {
      throw Failures.mistake(name + ": " + e.getMessage());
    }
    throw Failures.mistake(
        name
            + (text.isBlank()
                ? " is empty."
                : " starts with '"
                    + firstLine(text)
                    + "', which is neither a header nor an extent.")
            + " It needs a header with 'address' and 'length', or just those two columns.");
  }

  private static String firstLine(String text) {
    String line = text.strip().lines().findFirst().orElse("");
    return line.length() > 60 ? line.substring(0, 60) + "..." : line;
  }

  private static List<Extent> extents(
      String text, char delimiter, CsvColumns columns, long headerLine) {
    List<Row> rows = new ArrayList<>();
    if (!read(text, delimiter, Integer.MAX_VALUE, rows)) {
      long line = rows.isEmpty() ? 0 : rows.getLast().line();
      throw Failures.mistake("A quotation mark after line " + line + " is not closed.");
    }
    List<Extent> extents = new ArrayList<>();
    for (Row row : rows) {
      if (row.line() > headerLine && !isTotal(row, columns) && !columns.isHeader(row.cells())) {
        try {
          extents.add(columns.extent(row.cells()));
        } catch (PindownException e) {
          throw Failures.mistake("Line " + row.line() + ": " + e.getMessage());
        }
      }
    }
    if (extents.isEmpty()) {
      throw Failures.mistake("There is a header, but no extent under it.");
    }
    return extents;
  }

  private static boolean isTotal(Row row, CsvColumns columns) {
    String address = columns.addressCell(row.cells());
    return address.isEmpty()
        ? row.cells().stream().anyMatch(TOTAL.asMatchPredicate())
        : TOTAL.matcher(address).matches();
  }

  private static List<Row> sample(String text, char delimiter) {
    List<Row> rows = new ArrayList<>();
    var _ = read(text, delimiter, HEADER_WITHIN_ROWS, rows);
    return rows;
  }

  /** Collects the rows that are neither blank nor comments, and returns whether all was CSV. */
  private static boolean read(String text, char delimiter, int limit, List<Row> rows) {
    CSVFormat format =
        CSVFormat.EXCEL
            .builder()
            .setDelimiter(delimiter)
            .setIgnoreSurroundingSpaces(delimiter != '\t')
            .setLenientEof(false)
            .get();
    try (CSVParser parser = CSVParser.parse(text, format)) {
      for (CSVRecord record : parser) {
        List<String> cells =
            record.stream().map(cell -> PADDING.matcher(cell).replaceAll("")).toList();

        if (!isComment(cells) && !cells.stream().allMatch(String::isEmpty)) {
          rows.add(new Row(parser.getCurrentLineNumber(), cells));
        }
        if (rows.size() == limit) {
          break;
        }
      }
      return true;
    } catch (IOException | UncheckedIOException e) {
      return false;
    }
  }

  /** A spreadsheet's errors, such as #REF! and ####, start like comments but are lost data. */
  private static boolean isComment(List<String> cells) {
    String first = cells.getFirst();
    boolean alone = cells.stream().skip(1).allMatch(String::isEmpty);
    return first.matches(alone ? "(?s)#.*" : "(?s)#[\\s\\d].*")
        && CsvColumns.ofHeader(cells).isEmpty();
  }

  private static String decode(String name, byte[] bytes) {
    String start = new String(bytes, 0, Math.min(bytes.length, 4), ISO_8859_1);
    if (start.equals("PK\3\4") || start.equals("\u00d0\u00cf\21\u00e0")) {
      throw Failures.mistake(name + " is a workbook or an archive. Save the sheet as CSV.");
    }
    String text;
    if (start.startsWith("\u00ff\u00fe") || start.startsWith("\u00fe\u00ff")) {
      text = new String(bytes, UTF_16);
    } else if (start.indexOf(0) >= 0) {
      text = new String(bytes, start.indexOf(0) % 2 == 0 ? UTF_16BE : UTF_16LE);
    } else {
      try {
        text = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
      } catch (CharacterCodingException e) {
        // All that matters of a legacy code page is its no-break space.
        text = new String(bytes, ISO_8859_1);
      }
    }
    // Byte-order marks, zero-width spaces and DOS's end of file.
    return FULL_WIDTH
        .matcher(text.replaceAll("[\\p{Cf}\\x1a]", ""))
        .replaceAll(match ->
            Matcher.quoteReplacement(Normalizer.normalize(match.group(), Normalizer.Form.NFKC)));
  }
}
