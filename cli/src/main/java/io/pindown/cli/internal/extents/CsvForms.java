package io.pindown.cli.internal.extents;

import io.pindown.cli.internal.command.Failures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;

/** Finds the table in CSV, whose delimiter is not known. */
record CsvForms(String text) {
  /** The comma comes last, since it is also found inside the numbers of the other dialects. */
  private static final List<Character> DELIMITERS = List.of('\t', ';', '|', ',');

  private static final Pattern PADDING = Pattern.compile("^[\\h\\v]+|(?<![\\h\\v])[\\h\\v]+$");
  private static final int ALL = Integer.MAX_VALUE;

  Optional<ExtentTable> under(Function<List<String>, Optional<Columns>> header) {
    for (char delimiter : DELIMITERS) {
      for (Row row : rows(delimiter, Row.HEADER_WITHIN)) {
        Optional<Columns> found = header.apply(row.cells());
        if (found.isPresent()) {
          return Optional.of(new ExtentTable(found.get(), row.above(rows(delimiter, ALL)), 0));
        }
      }
    }
    return Optional.empty();
  }

  Optional<ExtentTable> withoutHeader(boolean withLength) {
    // A single column splits alike at any delimiter. The comma also shows a row that has more.
    for (char delimiter : withLength ? DELIMITERS : List.of(',')) {
      for (Row row : rows(delimiter, 1)) {
        Optional<Columns> found = Columns.ofData(row.cells(), withLength);
        if (found.isPresent()
            && (withLength || String.join("", row.cells()).matches("['=\"\\w]+"))) {
          return Optional.of(new ExtentTable(found.get(), rows(delimiter, ALL), 0));
        }
      }
    }
    return Optional.empty();
  }

  /** Returns all rows, or the first few as far as the text is valid with this delimiter. */
  private List<Row> rows(char delimiter, int limit) {
    CSVFormat.Builder format = CSVFormat.EXCEL.builder().setDelimiter(delimiter);
    format.setIgnoreSurroundingSpaces(delimiter != '\t').setLenientEof(false);
    List<Row> rows = new ArrayList<>();
    try (CSVParser parser = CSVParser.parse(text, format.get())) {
      parser.stream()
          .map(row -> row.stream().map(cell -> PADDING.matcher(cell).replaceAll("")).toList())
          .map(cells -> new Row(parser.getCurrentLineNumber(), cells))
          .filter(row -> !row.isBlank() && !isComment(row.cells()))
          .limit(limit)
          .forEach(rows::add);
    } catch (IOException | UncheckedIOException _) {
      if (limit == ALL) {
        long line = rows.isEmpty() ? 0 : rows.getLast().line();
        throw Failures.mistake("A quotation mark after line %d is not closed.", line);
      }
    }
    return rows;
  }

  /** A spreadsheet's errors, such as #REF! and ####, start like comments but are lost data. */
  private static boolean isComment(List<String> cells) {
    boolean alone = cells.stream().skip(1).allMatch(String::isEmpty);
    return cells.getFirst().matches(alone ? "(?s)#.*" : "(?s)#[\\s\\d].*")
        && Columns.ofHeader(cells).isEmpty();
  }
}
