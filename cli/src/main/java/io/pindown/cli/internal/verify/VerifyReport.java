package io.pindown.cli.internal.verify;

import io.pindown.Device;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Json;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.util.List;

/** The result of {@code verify}. The device may be closed. */
record VerifyReport(Device device, String choice, long size, List<Check> checks) implements Report {
  enum Status {
    PASSED,
    FAILED,
    SKIPPED
  }

  record Check(String path, String name, Status status, String detail) {}

  @Override
  public boolean passed() {
    return count(Status.FAILED) == 0;
  }

  @Override
  public Json json() {
    return new Json()
        .with("device", device.name())
        .with("driver", device.driver())
        .with("hardware", device.isHardware())
        .with("choice", choice)
        .with("description", device.description())
        .with("pinning", device.capabilities().pinning())
        .with("realBusAddresses", device.capabilities().realBusAddresses())
        .with("size", size)
        .with("checks", checks)
        .with("complete", count(Status.SKIPPED) == 0)
        .with("passed", passed());
  }

  @Override
  public void print(Terminal terminal) {
    String name = device.name();
    String pinning = Words.of(device.capabilities().pinning());
    String addresses = device.capabilities().realBusAddresses() ? "real" : "assumed";
    terminal.print(
        new Table()
            .row("Device", name + ": " + choice)
            .row("Driver", device.driver() + ": " + device.description())
            .row("Memory", "pinning=%s, %s bus addresses".formatted(pinning, addresses))
            .row("Buffers", "two of " + Sizes.format(size)));
    Table table = new Table("PATH", "CHECK", "RESULT", "DETAIL");
    checks.forEach(check -> table.row(check.path, check.name, cell(check.status), check.detail));
    terminal.section().print(table);
    terminal.section();
    if (!passed()) {
      terminal.print(
          Style.BAD, "FAILED on %s: %d of %d checks.", name, count(Status.FAILED), checks.size());
    } else if (count(Status.SKIPPED) == 0) {
      terminal.print(Style.GOOD, "Passed on %s: all %d checks.", name, checks.size());
    } else {
      String verdict =
          "Passed on %s as far as it can be checked: %d checks passed, %d could not run.";
      terminal.print(Style.WARNING, verdict, name, count(Status.PASSED), count(Status.SKIPPED));
    }
  }

  private static Cell cell(Status status) {
    return switch (status) {
      case PASSED -> new Cell(Style.GOOD, "passed");
      case FAILED -> new Cell(Style.BAD, "FAILED");
      case SKIPPED -> new Cell(Style.WARNING, "skipped");
    };
  }

  private long count(Status status) {
    return checks.stream().filter(check -> check.status == status).count();
  }
}
