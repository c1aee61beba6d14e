package io.pindown.cli.internal.extents;

import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.output.Words;
import java.io.IOException;
import java.io.Reader;
import java.text.Normalizer;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.io.input.XmlStreamReader;

/**
 * Finds out which form a file of extents has: CSV as spreadsheets save it, or lines from a log.
 *
 * <p>Rows above a header are skipped as titles. Without a header no row is skipped, because one
 * that does not parse could be a mistyped extent.
 */
final class ExtentFile {
  private static final int HEADER_WITHIN_ROWS = 50;
  private static final int MAX_LINE = 65_536;
  private static final Pattern FULL_WIDTH = Pattern.compile("[\\uff01-\\uff5e]+");

  /** Excel's first line, colour codes, Markdown's code fences, and invisible characters. */
  private static final Pattern DECORATION =
      Pattern.compile("\\A\"?sep=.\"?|\\e\\[[\\d;]*+[mK]|(?m:^```\\w*+$)|[\\p{Cf}\\x00\\x1a]");

  private final String text;

  private ExtentFile(String text) {
    // The only byte outside UTF-8 that a number can have is a code page's no-break space.
    String plain = DECORATION.matcher(text).replaceAll("").replace('\ufffd', '\u00a0');
    this.text =
        FULL_WIDTH
            .matcher(plain)
            .replaceAll(match ->
                Matcher.quoteReplacement(
                    Normalizer.normalize(match.group(), Normalizer.Form.NFKC)));
  }

  static Extents parse(String name, byte[] bytes, long pageSize) {
    ExtentFile file = new ExtentFile(decode(bytes));
    Optional<Extents> extents;
    try {
      extents = file.read(pageSize);
    } catch (PindownException e) {
      throw Failures.mistake(name + ": " + e.getMessage());
    }
    return extents.orElseThrow(() -> file.unrecognised(name));
  }

  /** Tries the forms with a header or labels first, since they are the least ambiguous. */
  private Optional<Extents> read(long pageSize) {
    if (ExtentList.startsAsList(text)) {
      return Optional.of(Extents.of(ExtentList.parse(text)));
    }
    if (text.lines().anyMatch(line -> line.length() > MAX_LINE)) {
      throw Failures.mistake(
          "A line has more than "
              + Words.number(MAX_LINE)
              + " characters. Put one extent on each.");
    }
    return csvUnder(Columns::ofHeader)
        .or(() -> spacedUnder(Columns::ofHeader))
        .or(() -> csvUnder(Columns::ofPageHeader))
        .or(() -> spacedUnder(Columns::ofPageHeader))
        .or(() -> LogRows.labelled(text))
        .or(this::spacedWithoutHeader)
        .or(() -> csvWithoutHeader(true))
        .or(() -> csvWithoutHeader(false))
        .map(table -> table.read(pageSize));
  }

  private Optional<ExtentTable> csvUnder(Function<List<String>, Optional<Columns>> header) {
    for (char delimiter : CsvRows.DELIMITERS) {
      for (Row row : CsvRows.first(text, delimiter, HEADER_WITHIN_ROWS)) {
        Optional<Columns> columns = header.apply(row.cells());
        if (columns.isPresent()) {
          return Optional.of(
              new ExtentTable(columns.get(), below(row, CsvRows.all(text, delimiter).stream()), 0));
        }
      }
    }
    return Optional.empty();
  }

  private Optional<ExtentTable> spacedUnder(Function<List<String>, Optional<Columns>> header) {
    for (Row row : LogRows.spaced(text, false).limit(HEADER_WITHIN_ROWS).toList()) {
      // With a number in it, "addr 0x1000 len 4096" is a labelled extent and no header.
      if (row.cells().stream().noneMatch(cell -> cell.matches("\\d.*|\\p{XDigit}+000|.*=.*"))) {
        Optional<Columns> columns = header.apply(withoutCommentMark(row).cells());
        if (columns.isPresent()) {
          List<Row> rows = below(row, LogRows.spaced(text, false));
          rows.forEach(each -> checkFull(each, columns.get()));
          return Optional.of(new ExtentTable(columns.get(), rows, 0));
        }
      }
    }
    return Optional.empty();
  }

  /** A # before a header is a comment mark, unless the rows have a number under it. */
  private Row withoutCommentMark(Row header) {
    int width = header.cells().size();
    boolean mark =
        header.cell(0).equals("#")
            && below(header, LogRows.spaced(text, false)).stream()
                .allMatch(row -> row.cells().size() < width);
    return mark ? new Row(header.line(), header.cells().subList(1, width)) : header;
  }

  /** Spaces cannot show which cell is empty, so the others could be taken for the wrong column. */
  private static void checkFull(Row row, Columns columns) {
    if (row.cells().size() < columns.width()) {
      throw row.mistake(
          "It has %s, and the header has %d."
              .formatted(Words.count(row.cells().size(), "column"), columns.width()));
    }
  }

  /** Leaves a line with a delimiter to CSV, unless the delimiter is a thousands separator. */
  private Optional<ExtentTable> spacedWithoutHeader() {
    return LogRows.spaced(text, true)
        .findFirst()
        .filter(row -> row.cell(0).matches("\\w{4,}|0") && row.cell(1).matches("|\\w[^;|]*"))
        .flatMap(row -> Columns.ofData(row.cells(), row.cells().size() > 1))
        .map(columns -> new ExtentTable(columns, LogRows.spaced(text, true).toList(), 0))
        .filter(_ -> !firstLine().contains("\t"));
  }

  private Optional<ExtentTable> csvWithoutHeader(boolean withLength) {
    // A single column splits alike at any delimiter. The comma also shows a row that has more.
    for (char delimiter : withLength ? CsvRows.DELIMITERS : List.of(',')) {
      Optional<Columns> columns =
          CsvRows.first(text, delimiter, 1).stream()
              .findFirst()
              .filter(row -> withLength || String.join("", row.cells()).matches("['=\"\\w]+"))
              .flatMap(row -> Columns.ofData(row.cells(), withLength));
      if (columns.isPresent()) {
        return Optional.of(new ExtentTable(columns.get(), CsvRows.all(text, delimiter), 0));
      }
    }
    return Optional.empty();
  }

  private static List<Row> below(Row header, Stream<Row> rows) {
    return rows.filter(row -> row.line() > header.line()).toList();
  }

  private String firstLine() {
    return text.strip().lines().findFirst().orElse("");
  }

  private PindownException unrecognised(String name) {
    String line = Words.abbreviate(firstLine());
    return Failures.mistake(
        name
            + (text.isBlank()
                ? " is empty."
                : " starts with '" + line + "', which is neither a header nor an extent.")
            + " It needs a header with 'address' and 'length', just those two columns, or one page"
            + " address a line. Save a workbook as CSV.");
  }

  private static String decode(byte[] bytes) {
    // Despite its name, this reader takes any text: as its byte-order mark says, or else as UTF-8.
    try (Reader reader = XmlStreamReader.builder().setByteArray(bytes).get()) {
      return reader.readAllAsString();
    } catch (IOException e) {
      throw Failures.mistake("The extents are not text: " + Failures.message(e));
    }
  }
}
