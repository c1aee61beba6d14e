package io.pindown.cli.internal.output;

import io.pindown.cli.internal.output.Terminal.Style;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Aligned columns, of which the last wraps. */
public final class Table {
  private static final int WIDTH = 100;
  private static final int MIN_LAST_WIDTH = 40;
  private static final String GAP = "  ";

  public record Cell(Style style, String text) {
    public Cell {
      text = Terminal.printable(text);
    }
  }

  private final List<List<Cell>> rows = new ArrayList<>();
  private final Map<Integer, Integer> widths = new HashMap<>();
  private boolean numbers;

  /** Starts a table with a heading, or with none. */
  public Table(String... titles) {
    if (titles.length > 0) {
      row(Stream.of(titles).map(title -> new Cell(Style.HEADING, title)).toArray());
    }
  }

  /** Aligns every column but the first to the right. Each row must end with an empty cell. */
  public Table ofNumbers() {
    numbers = true;
    return this;
  }

  /** Adds a row of {@link Cell}s, and of other values as plain text. */
  public Table row(Object... values) {
    List<Cell> row = new ArrayList<>();
    for (Object value : values) {
      row.add(value instanceof Cell cell ? cell : new Cell(Style.PLAIN, value.toString()));
    }
    for (int column = 0; column < row.size() - 1; column++) {
      widths.merge(column, row.get(column).text().length(), Math::max);
    }
    rows.add(row);
    return this;
  }

  /** Returns each row as the terminal shows it. */
  Stream<String> lines(Terminal terminal) {
    return rows.stream().map(row -> line(row, terminal));
  }

  private String line(List<Cell> row, Terminal terminal) {
    StringBuilder line = new StringBuilder();
    int indent = 0;
    for (int column = 0; column < row.size() - 1; column++) {
      Cell cell = row.get(column);
      String text = terminal.styled(cell.style(), cell.text());
      String padding = " ".repeat(widths.getOrDefault(column, 0) - cell.text().length());
      line.append(numbers && column > 0 ? padding + text : text + padding).append(GAP);
      indent += cell.text().length() + padding.length() + GAP.length();
    }
    // Where too much is left, break after the most words that fit, or else after the first.
    int width = Math.max(MIN_LAST_WIDTH, WIDTH - indent);
    String breaks = "(?=.{%d})(.{1,%d}|\\S+) ".formatted(width + 1, width);
    String last = row.getLast().text().replaceAll(breaks, "$1\n");
    return line
        + terminal.styled(row.getLast().style(), last.replace("\n", "\n" + " ".repeat(indent)));
  }
}
