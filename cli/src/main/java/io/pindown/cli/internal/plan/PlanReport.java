package io.pindown.cli.internal.plan;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.PageMap;
import io.pindown.TablePlan;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Json;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** The result of {@code pindown plan}: a plan or a refusal for each driver. */
record PlanReport(
    PageMap layout,
    Access access,
    Map<String, TablePlan> plans,
    List<Refusal> refusals,
    boolean hex)
    implements Report {
  private static final int COMMANDS_SHOWN = 6;
  private static final int DUMP_WIDTH = 32;

  record Refusal(String driver, String reason, String message) {}

  /** Addresses are text, since a JSON number cannot hold 64 bits. */
  private record Range(String address, long length) {}

  String title() {
    String iova =
        layout.iova() == layout.address() ? "" : " (IOVA " + Words.hex(layout.iova()) + ")";
    return Sizes.format(layout.length()) + " at " + Words.hex(layout.address()) + iova;
  }

  @Override
  public boolean passed() {
    return !plans.isEmpty();
  }

  @Override
  public Json json() {
    Json memory =
        new Json()
            .with("address", Words.hex(layout.address()))
            .with("length", layout.length())
            .with("iova", Words.hex(layout.iova()))
            .with("hostPageSize", layout.hostPageSize())
            .with("hugetlb", layout.hugetlb())
            .with("assumed", layout.assumed())
            .with(
                "extents",
                layout.extents(),
                it -> new Range(Words.hex(it.busAddress()), it.byteCount()));
    return new Json()
        .with("layout", memory)
        .with("access", access.toString())
        .with("plans", plans.entrySet(), plan -> json(plan.getKey(), plan.getValue()))
        .with("refusals", refusals);
  }

  private Json json(String driver, TablePlan plan) {
    return new Json()
        .with("driver", driver)
        .with("pageSize", plan.pageSize())
        .with("pageSizeReason", plan.pageSizeReason())
        .with("entryCount", plan.entryCount())
        .with("tableBytes", plan.tableBytes())
        .with("commands", plan.commands(), this::json)
        .with("entriesHex", hex ? digits(plan.entries()) : null);
  }

  private Json json(TablePlan.Command command) {
    return new Json()
        .with("name", command.name())
        .with("summary", command.summary())
        .with("length", command.bytes().byteSize())
        .with("hex", hex ? digits(command.bytes()) : null);
  }

  @Override
  public void print(Terminal terminal) {
    String pages = Sizes.format(layout.hostPageSize()) + " host pages";
    String kind = layout.hugetlb() ? " in hugetlb memory" : "";
    Table memory = new Table().row("Memory", title() + ", for " + access);
    memory.row("Extents", Words.number(layout.extentCount()) + ", of " + pages + kind);
    if (layout.assumed()) {
      String note = "The bus addresses are assumed. To see the real frames, run as root on Linux.";
      memory.row("", new Cell(Style.WARNING, note));
    }
    terminal.print(memory);
    Table table = new Table("DRIVER", "PAGE SIZE", "ENTRIES", "TABLE", "COMMANDS");
    plans.forEach((driver, plan) -> {
      String page = Sizes.format(plan.pageSize());
      String bytes = Sizes.format(plan.tableBytes());
      table.row(driver, page, Words.number(plan.entryCount()), bytes, commandCounts(plan));
    });
    refusals.forEach(refusal -> table.row(refusal.driver, new Cell(Style.WARNING, "refused"), ""));
    terminal.section().print(table);
    TextPicture.draw(Lane.of(layout, plans), terminal.section());
    plans.forEach((driver, plan) -> print(driver, plan, terminal));
    for (Refusal refusal : refusals) {
      terminal.section().print(Style.HEADING, "%s", refusal.driver);
      terminal.print(new Table().row("  refused", refusal.message));
    }
  }

  private void print(String driver, TablePlan plan, Terminal terminal) {
    terminal.section().print(Style.HEADING, "%s", driver);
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
    terminal.print(table);
    if (hex) {
      dump("entries", plan.entries(), terminal);
      commands.forEach(each -> dump(each.name() + ": " + each.summary(), each.bytes(), terminal));
    }
  }

  private static String commandCounts(TablePlan plan) {
    Map<String, Integer> counts = new LinkedHashMap<>();
    plan.commands().forEach(command -> counts.merge(command.name(), 1, Integer::sum));
    StringJoiner text = new StringJoiner(", ");
    counts.forEach(
        (name, count) -> text.add(count == 1 ? name : Words.number(count) + " x " + name));
    return text.toString();
  }

  private static void dump(String title, MemorySegment bytes, Terminal terminal) {
    terminal.print("  " + title + " (" + Sizes.format(bytes.byteSize()) + ")");
    for (long offset = 0; offset < bytes.byteSize(); offset += DUMP_WIDTH) {
      String row = digits(bytes.asSlice(offset, Math.min(DUMP_WIDTH, bytes.byteSize() - offset)));
      terminal.print("    %08x  %s".formatted(offset, row.replaceAll(".{16}", "$0 ")));
    }
  }

  private static String digits(MemorySegment bytes) {
    return HexFormat.of().formatHex(bytes.toArray(JAVA_BYTE));
  }
}
