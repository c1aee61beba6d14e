package io.pindown.cli.internal.plan;

import io.pindown.Access;
import io.pindown.PageMap;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;

/** The result of {@code plan}. */
record PlanReport(PageMap layout, Access access, List<Outcome> outcomes, boolean hex)
    implements Report {
  private static final int COMMANDS_SHOWN = 6;
  private static final int DUMP_WIDTH = 32;

  sealed interface Outcome {
    String driver();
  }

  record Planned(String driver, TablePlan plan) implements Outcome {}

  record Refused(String driver, Reason reason, String message) implements Outcome {}

  Picture picture() {
    return Picture.of(layout, outcomes);
  }

  @Override
  public Object json() {
    return PlanJson.of(this);
  }

  @Override
  public boolean succeeded() {
    return outcomes.stream().anyMatch(Planned.class::isInstance);
  }

  @Override
  public void print(Terminal terminal) {
    printLayout(terminal);
    terminal.line("");
    Table table = new Table().heading("DRIVER", "PAGE SIZE", "ENTRIES", "TABLE", "COMMANDS");
    for (Outcome outcome : outcomes) {
      if (outcome instanceof Planned(String driver, TablePlan plan)) {
        table.row(
            driver,
            Sizes.format(plan.pageSize()),
            Words.number(plan.entryCount()),
            Sizes.format(plan.tableBytes()),
            commandCounts(plan));
      } else {
        table.row(outcome.driver(), new Cell(Style.WARNING, "refused"), "");
      }
    }
    table.print(terminal);
    terminal.line("");
    TextPicture.draw(picture(), terminal);
    for (Outcome outcome : outcomes) {
      terminal.line("");
      terminal.line(Style.HEADING, outcome.driver());
      switch (outcome) {
        case Planned planned -> printPlan(planned.plan(), terminal);
        case Refused refused -> new Table().row("  refused", refused.message()).print(terminal);
      }
    }
  }

  private void printLayout(Terminal terminal) {
    Table table = new Table().row("Memory", Picture.title(layout) + ", for " + access);
    table.row(
        "Extents",
        "%s, of %s host pages%s"
            .formatted(
                Words.number(layout.extentCount()),
                Sizes.format(layout.hostPageSize()),
                layout.hugetlb() ? " in hugetlb memory" : ""));
    if (layout.assumed()) {
      table.row(
          "",
          new Cell(
              Style.WARNING,
              "The bus addresses are assumed. To see the real frames, run as root on Linux."));
    }
    table.print(terminal);
  }

  private void printPlan(TablePlan plan, Terminal terminal) {
    Table table = new Table().row("  page size", plan.pageSizeReason());
    List<TablePlan.Command> commands = plan.commands();
    int hidden = commands.size() > COMMANDS_SHOWN ? commands.size() - COMMANDS_SHOWN + 1 : 0;
    for (int index = 0; !hex && index < commands.size(); index++) {
      // Commands are left out in the middle, because the last ones differ from the rest.
      if (hidden > 0 && index == COMMANDS_SHOWN / 2) {
        table.row("  ...", Words.number(hidden) + " more; --json and --hex list them all");
        index += hidden;
      }
      table.row("  " + commands.get(index).name(), commands.get(index).summary());
    }
    table.print(terminal);
    if (hex) {
      dump("entries", plan.entries(), terminal);
      commands.forEach(each -> dump(each.name() + ": " + each.summary(), each.bytes(), terminal));
    }
  }

  private static String commandCounts(TablePlan plan) {
    return plan.commands().stream()
        .collect(
            Collectors.groupingBy(
                TablePlan.Command::name, LinkedHashMap::new, Collectors.counting()))
        .entrySet()
        .stream()
        .map(each ->
            (each.getValue() == 1 ? "" : Words.number(each.getValue()) + " x ") + each.getKey())
        .collect(Collectors.joining(", "));
  }

  private static void dump(String title, MemorySegment bytes, Terminal terminal) {
    terminal.line("  " + title + " (" + Sizes.format(bytes.byteSize()) + ")");
    HexFormat format = HexFormat.of();
    for (long offset = 0; offset < bytes.byteSize(); offset += DUMP_WIDTH) {
      byte[] row =
          bytes
              .asSlice(offset, Math.min(DUMP_WIDTH, bytes.byteSize() - offset))
              .toArray(ValueLayout.JAVA_BYTE);
      StringBuilder line =
          new StringBuilder("    ").append(format.toHexDigits((int) offset)).append(' ');
      for (int from = 0; from < row.length; from += Long.BYTES) {
        line.append(' ')
            .append(format.formatHex(row, from, Math.min(row.length, from + Long.BYTES)));
      }
      terminal.styledLine(line.toString());
    }
  }
}
