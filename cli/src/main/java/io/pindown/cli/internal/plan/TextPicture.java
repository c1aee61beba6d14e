package io.pindown.cli.internal.plan;

import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.plan.Picture.Box;
import io.pindown.cli.internal.plan.Picture.Kind;
import io.pindown.cli.internal.plan.Picture.Lane;
import java.util.ArrayList;
import java.util.List;

/** Draws a picture in ASCII. */
final class TextPicture {
  /** A power of two, so that pages of equal size come out equally wide. */
  private static final int COLUMNS = 64;

  private TextPicture() {}

  static void draw(Picture picture, Terminal terminal) {
    terminal.line(Style.HEADING, "Device pages over the extents, in virtual order");
    Table table = new Table();
    String all = "";
    for (Lane lane : picture.lanes()) {
      String bar = bar(lane);
      all += bar;
      Style style = lane.kind() == Kind.PAGES ? Style.GOOD : Style.PLAIN;
      table.row("  " + lane.name(), new Cell(style, bar), lane.summary());
    }
    table.print(terminal);
    List<String> legend = new ArrayList<>();
    if (all.contains(":")) {
      legend.add(": too many to draw");
    }
    if (all.contains("<") || all.contains(">")) {
      legend.add("< > the page reaches beyond the extents; the key does not");
    }
    if (!legend.isEmpty()) {
      terminal.line("  " + String.join("    ", legend));
    }
  }

  private static String bar(Lane lane) {
    StringBuilder bar = new StringBuilder().repeat(' ', COLUMNS + 1);
    for (Box box : lane.boxes(2.0 / COLUMNS)) {
      int from = column(box.from());
      int to = column(box.to());
      char fill = box.count() > 1 ? ':' : lane.kind() == Kind.PAGES ? '-' : '=';
      for (int column = from; column < to; column++) {
        bar.setCharAt(column, fill);
      }
      String address = lane.address().apply(box.first());
      if (box.count() == 1 && address.length() < to - from) {
        bar.replace(from + 1, from + 1 + address.length(), address);
      }
      bar.setCharAt(from, box.from() < 0 ? '<' : '|');
      bar.setCharAt(to, box.to() > 1 ? '>' : '|');
    }
    return bar.toString();
  }

  private static int column(double position) {
    return Math.clamp(Math.round(position * COLUMNS), 0, COLUMNS);
  }
}
