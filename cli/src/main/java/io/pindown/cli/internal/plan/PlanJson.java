package io.pindown.cli.internal.plan;

import io.pindown.PageMap;
import io.pindown.TablePlan;
import io.pindown.cli.internal.output.Words;
import io.pindown.cli.internal.plan.PlanReport.Planned;
import io.pindown.cli.internal.plan.PlanReport.Refused;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The JSON of {@code pindown plan}. Addresses are text, since a JSON number cannot hold 64 bits.
 */
record PlanJson(Layout layout, String access, List<Plan> plans, List<Refusal> refusals) {
  record Layout(
      String address,
      long length,
      String iova,
      long hostPageSize,
      boolean hugetlb,
      boolean assumed,
      List<ExtentRow> extents) {}

  record ExtentRow(String address, long length) {}

  record Plan(
      String driver,
      long pageSize,
      String pageSizeReason,
      long entryCount,
      long tableBytes,
      List<Command> commands,
      @Nullable String entriesHex) {}

  record Command(String name, String summary, long length, @Nullable String hex) {}

  record Refusal(String driver, String reason, String message) {}

  static PlanJson of(PlanReport report) {
    List<Plan> plans = new ArrayList<>();
    List<Refusal> refusals = new ArrayList<>();
    for (PlanReport.Outcome outcome : report.outcomes()) {
      switch (outcome) {
        case Planned planned -> plans.add(plan(planned.driver(), planned.plan(), report.hex()));
        case Refused refused ->
            refusals.add(new Refusal(refused.driver(), refused.reason().name(), refused.message()));
      }
    }
    return new PlanJson(layout(report.layout()), report.access().toString(), plans, refusals);
  }

  private static Layout layout(PageMap pages) {
    return new Layout(
        Words.hex(pages.address()),
        pages.length(),
        Words.hex(pages.iova()),
        pages.hostPageSize(),
        pages.hugetlb(),
        pages.assumed(),
        pages.extents().stream()
            .map(each -> new ExtentRow(Words.hex(each.busAddress()), each.byteCount()))
            .toList());
  }

  private static Plan plan(String driver, TablePlan plan, boolean dump) {
    List<Command> commands =
        plan.commands().stream()
            .map(each ->
                new Command(
                    each.name(),
                    each.summary(),
                    each.bytes().byteSize(),
                    dump ? hex(each.bytes()) : null))
            .toList();
    return new Plan(
        driver,
        plan.pageSize(),
        plan.pageSizeReason(),
        plan.entryCount(),
        plan.tableBytes(),
        commands,
        dump ? hex(plan.entries()) : null);
  }

  private static String hex(MemorySegment bytes) {
    return HexFormat.of().formatHex(bytes.toArray(ValueLayout.JAVA_BYTE));
  }
}
