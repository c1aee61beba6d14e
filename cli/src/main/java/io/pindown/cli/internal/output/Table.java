package io.pindown.cli.internal.output;

import io.pindown.cli.internal.output.Terminal.Style;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** Aligned columns, of which the last wraps. */
public final class Table {
  private static final int GAP = 2;
  private static final int MIN_LAST_WIDTH = 40;

  public record Cell(Style style, String text) {}

  private final List<List<Cell>> rows = new ArrayList<>();
  private int firstRightAligned = Integer.MAX_VALUE;

  /** Aligns this column and those after it to the right, as numbers are. */
  public Table alignRightFrom(int column) {
    firstRightAligned = column;
    return this;
  }

  public Table heading(String... titles) {
    return row(Arrays.stream(titles).map(title -> new Cell(Style.HEADING, title)).toList());
  }

  /** Adds a row of {@link Cell}s, and of other values as plain text. */
  public Table row(Object... values) {
    return row(
        Arrays.stream(values)
            .map(value ->
                value instanceof Cell cell ? cell : new Cell(Style.PLAIN, value.toString()))
            .toList());
  }

  public Table row(List<Cell> cells) {
    rows.add(
        cells.stream()
            .map(cell -> new Cell(cell.style(), Terminal.printable(cell.text())))
            .collect(Collectors.toCollection(ArrayList::new)));
    return this;
  }

  public void print(Terminal terminal) {
    padRightAligned();
    int[] widths = new int[columnCount()];
    for (List<Cell> row : rows) {
      for (int column = 0; column < row.size() - 1; column++) {
        widths[column] = Math.max(widths[column], row.get(column).text().length() + GAP);
      }
    }
    for (List<Cell> row : rows) {
      StringBuilder start = new StringBuilder();
      int indent = 0;
      for (int column = 0; column < row.size() - 1; column++) {
        Cell cell = row.get(column);
        start.append(terminal.styled(cell.style(), cell.text()));
        start.repeat(' ', widths[column] - cell.text().length());
        indent += widths[column];
      }
      Cell last = row.getLast();
      for (String line : wrap(last.text(), Math.max(MIN_LAST_WIDTH, Terminal.WIDTH - indent))) {
        terminal.styledLine(start + terminal.styled(last.style(), line));
        start = new StringBuilder().repeat(' ', indent);
      }
    }
  }

  private void padRightAligned() {
    for (int column = firstRightAligned; column < columnCount(); column++) {
      int index = column;
      List<List<Cell>> having = rows.stream().filter(row -> index < row.size()).toList();
      int width = having.stream().mapToInt(row -> row.get(index).text().length()).max().orElse(0);
      for (List<Cell> row : having) {
        Cell cell = row.get(index);
        row.set(
            index, new Cell(cell.style(), " ".repeat(width - cell.text().length()) + cell.text()));
      }
    }
  }

  private int columnCount() {
    return rows.stream().mapToInt(List::size).max().orElse(0);
  }

  private static List<String> wrap(String text, int width) {
    List<String> lines = new ArrayList<>();
    for (String paragraph : text.split("\n", -1)) {
      String rest = paragraph;
      while (rest.length() > width) {
        int space = rest.lastIndexOf(' ', width);
        int cut = space > 0 ? space : rest.indexOf(' ', width);
        if (cut < 0) {
          break;
        }
        lines.add(rest.substring(0, cut));
        rest = rest.substring(cut + 1);
      }
      lines.add(rest);
    }
    return lines;
  }
}
