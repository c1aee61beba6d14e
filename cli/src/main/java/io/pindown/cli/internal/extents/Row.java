package io.pindown.cli.internal.extents;

import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import java.util.List;
import java.util.regex.Pattern;

/** The cells of one line of a file, and that line's number. */
record Row(long line, List<String> cells) {
  /** How many rows are searched for a header. */
  static final int HEADER_WITHIN = 50;

  private static final Pattern BLANK_OR_RULE = Pattern.compile("|[-=+:| ]{3,}");

  /** Returns a cell, or nothing if the row ends before it. */
  String cell(int index) {
    return index < cells.size() ? cells.get(index) : "";
  }

  /** Returns whether the row is empty, or is the line under a table's header. */
  boolean isBlank() {
    return cells.stream().allMatch(BLANK_OR_RULE.asMatchPredicate());
  }

  /** Returns the rows that this one is above. */
  List<Row> above(List<Row> rows) {
    return rows.stream().filter(row -> row.line > line).toList();
  }

  /** Returns the exception for something wrong in this row. */
  PindownException mistake(String message) {
    return Failures.mistake("Line %d: %s", line, message);
  }
}
