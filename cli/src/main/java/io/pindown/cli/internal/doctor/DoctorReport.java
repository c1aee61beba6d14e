package io.pindown.cli.internal.doctor;

import io.pindown.DriverInfo;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.doctor.Finding.Status;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import java.util.ArrayList;
import java.util.List;

/** The result of {@code doctor}. */
record DoctorReport(List<Finding> findings, long problems, long warnings) implements Report {
  static DoctorReport of(Machine machine, List<DriverInfo> drivers) {
    List<Finding> findings = new ArrayList<>(DeviceFindings.of(machine, drivers));
    findings.addAll(MemoryFindings.of(machine));
    findings.addAll(PlacementFindings.of(machine.nodes()));
    return new DoctorReport(
        findings,
        findings.stream().filter(finding -> finding.status() == Status.PROBLEM).count(),
        findings.stream().filter(finding -> finding.status() == Status.WARNING).count());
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
      finding
          .remedies()
          .forEach(remedy -> table.row("", "  " + remedy.where() + ":", remedy.how()));
    }
    table.print(terminal);
    terminal.line("");
    terminal.line(
        problems > 0 ? Style.BAD : Style.PLAIN,
        Words.count(problems, "problem") + ", " + Words.count(warnings, "warning") + ".");
  }

  @Override
  public boolean succeeded() {
    return problems == 0;
  }
}
