package io.pindown.cli.internal.plan;

import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.plan.Lane.Box;
import io.pindown.cli.internal.plan.Lane.Kind;
import java.util.List;

/** Draws the lanes in ASCII. */
final class TextPicture {
  /** A power of two, so that pages of equal size come out equally wide. */
  private static final int COLUMNS = 64;

  private TextPicture() {}

  static void draw(List<Lane> lanes, Terminal terminal) {
    terminal.print(Style.HEADING, "Device pages over the extents, in virtual order");
    Table table = new Table();
    String all = "";
    for (Lane lane : lanes) {
      Cell bar = new Cell(lane.kind() == Kind.PAGES ? Style.GOOD : Style.PLAIN, bar(lane));
      table.row("  " + lane.name(), bar, lane.summary());
      all += bar.text();
    }
    terminal.print(table);
    if (all.contains(":")) {
      terminal.print("  : too many to draw");
    }
    if (all.contains("<") || all.contains(">")) {
      terminal.print("  < > the page reaches beyond the extents; the key does not");
    }
  }

  private static String bar(Lane lane) {
    StringBuilder bar = new StringBuilder().repeat(' ', COLUMNS + 1);
    for (Box box : lane.boxes(2.0 / COLUMNS)) {
      int from = Math.clamp(Math.round(box.from() * COLUMNS), 0, COLUMNS);
      int to = Math.clamp(Math.round(box.to() * COLUMNS), 0, COLUMNS);
      String fill = box.count() > 1 ? ":" : lane.kind() == Kind.PAGES ? "-" : "=";
      bar.replace(from, to, fill.repeat(to - from));
      if (box.count() == 1 && box.address().length() < to - from) {
        bar.replace(from + 1, from + 1 + box.address().length(), box.address());
      }
      bar.setCharAt(from, box.from() < 0 ? '<' : '|');
      bar.setCharAt(to, box.to() > 1 ? '>' : '|');
    }
    return bar.toString();
  }
}
