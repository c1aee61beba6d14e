package io.pindown.cli.internal.doctor;

import io.pindown.DriverInfo;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.doctor.Finding.Status;
import io.pindown.cli.internal.output.Json;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import java.util.ArrayList;
import java.util.List;

/** The result of {@code doctor}, to which the checks add their findings. */
@SuppressWarnings("AnnotateFormatMethod") // the annotation is not a dependency
record DoctorReport(List<Finding> findings) implements Report {
  static DoctorReport of(Machine machine, List<DriverInfo> drivers) {
    DoctorReport report = new DoctorReport(new ArrayList<>());
    new DeviceChecks(machine, report).run(drivers);
    new MemoryChecks(machine, report).run();
    return report;
  }

  /** Adds a finding, and returns it for its remedies. */
  Finding add(Status status, String check, String summary, Object... values) {
    findings.add(new Finding(check, status, summary.formatted(values), new ArrayList<>()));
    return findings.getLast();
  }

  void ok(String check, String summary, Object... values) {
    add(Status.OK, check, summary, values);
  }

  Finding warn(String check, String summary, Object... values) {
    return add(Status.WARNING, check, summary, values);
  }

  @Override
  public boolean passed() {
    return count(Status.PROBLEM) == 0;
  }

  @Override
  public Json json() {
    return new Json()
        .with("findings", findings)
        .with("problems", count(Status.PROBLEM))
        .with("warnings", count(Status.WARNING));
  }

  @Override
  public void print(Terminal terminal) {
    Table table = new Table();
    for (Finding finding : findings) {
      Cell status =
          switch (finding.status()) {
            case OK -> new Cell(Style.GOOD, "ok");
            case WARNING -> new Cell(Style.WARNING, "warning");
            case PROBLEM -> new Cell(Style.BAD, "PROBLEM");
          };
      table.row(status, new Cell(Style.HEADING, finding.check()), finding.summary());
      finding.remedies().forEach(it -> table.row("", "  " + it.where() + ":", it.how()));
    }
    terminal.print(table);
    String problems = Words.count(count(Status.PROBLEM), "problem");
    String warnings = Words.count(count(Status.WARNING), "warning");
    terminal.section().print(passed() ? Style.PLAIN : Style.BAD, "%s, %s.", problems, warnings);
  }

  private long count(Status status) {
    return findings.stream().filter(finding -> finding.status() == status).count();
  }
}
