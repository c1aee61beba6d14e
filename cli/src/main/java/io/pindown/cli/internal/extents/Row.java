package io.pindown.cli.internal.extents;

import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import java.util.List;

/** The cells of one line of a file, and that line's number. */
record Row(long line, List<String> cells) {
  /** Returns a cell, or nothing if the row ends before it. */
  String cell(int index) {
    return index < cells.size() ? cells.get(index) : "";
  }

  /** Returns the exception for something wrong in this row. */
  PindownException mistake(String message) {
    return Failures.mistake("Line " + line + ": " + message);
  }
}
