package io.pindown.cli.internal.output;

import io.pindown.cli.internal.output.Terminal.Style;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Aligned columns, of which the last wraps. */
public final class Table {
  private static final String GAP = "  ";
  private static final int MIN_LAST_WIDTH = 40;

  public record Cell(Style style, String text) {}

  private final List<List<Cell>> rows = new ArrayList<>();
  private boolean numbers;

  /** Aligns every column but the first to the right, and wraps none. */
  public Table ofNumbers() {
    numbers = true;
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
            .toList());
    return this;
  }

  public void print(Terminal terminal) {
    int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
    for (List<Cell> row : rows) {
      for (int column = 0; column < padded(row); column++) {
        widths[column] = Math.max(widths[column], row.get(column).text().length());
      }
    }
    for (List<Cell> row : rows) {
      String start = "";
      int indent = 0;
      for (int column = 0; column < padded(row); column++) {
        Cell cell = row.get(column);
        String text = terminal.styled(cell.style(), cell.text());
        String padding = " ".repeat(widths[column] - cell.text().length());
        start += (numbers && column > 0 ? padding + text : text + padding) + GAP;
        indent += widths[column] + GAP.length();
      }
      Cell last = numbers ? new Cell(Style.PLAIN, "") : row.getLast();
      for (String line : wrap(last.text(), Math.max(MIN_LAST_WIDTH, Terminal.WIDTH - indent))) {
        terminal.styledLine(start + terminal.styled(last.style(), line));
        start = " ".repeat(indent);
      }
    }
  }

  private int padded(List<Cell> row) {
    return numbers ? row.size() : row.size() - 1;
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
