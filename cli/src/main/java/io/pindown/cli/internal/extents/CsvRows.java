package io.pindown.cli.internal.extents;

import io.pindown.cli.internal.command.Failures;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** Splits CSV into rows, leaving out those that are blank, comments or ruled lines. */
final class CsvRows {
  /** The comma comes last, since it is also found inside the numbers of the other dialects. */
  static final List<Character> DELIMITERS = List.of('\t', ';', '|', ',');

  /** Matches a blank cell, or a piece of the line under a table's header. */
  static final Pattern BLANK_OR_RULE = Pattern.compile("|[-=+:| ]{3,}");

  private static final Pattern PADDING = Pattern.compile("^[\\h\\v]+|(?<![\\h\\v])[\\h\\v]+$");

  private CsvRows() {}

  /** Returns the first rows, as far as the text is valid with this delimiter. */
  static List<Row> first(String text, char delimiter, int limit) {
    List<Row> rows = new ArrayList<>();
    var _ = read(text, delimiter, limit, rows);
    return rows;
  }

  static List<Row> all(String text, char delimiter) {
    List<Row> rows = new ArrayList<>();
    if (!read(text, delimiter, Integer.MAX_VALUE, rows)) {
      long line = rows.isEmpty() ? 0 : rows.getLast().line();
      throw Failures.mistake("A quotation mark after line " + line + " is not closed.");
    }
    return rows;
  }

  /** Adds to the rows, and returns whether the text was valid. */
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
        if (!isComment(cells) && !cells.stream().allMatch(BLANK_OR_RULE.asMatchPredicate())) {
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
        && Columns.ofHeader(cells).isEmpty();
  }
}
