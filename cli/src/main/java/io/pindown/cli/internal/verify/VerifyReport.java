package io.pindown.cli.internal.verify;

import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.cli.internal.command.DeviceChoice;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import io.pindown.spi.Sizes;
import java.util.List;

/** The result of {@code verify}. */
record VerifyReport(
    String device,
    String driver,
    boolean hardware,
    String choice,
    String description,
    String pinning,
    boolean realBusAddresses,
    long size,
    List<Check> checks,
    boolean complete,
    boolean passed)
    implements Report {

  enum Status {
    PASSED,
    FAILED,
    SKIPPED
  }

  record Check(String path, String name, Status status, String detail) {}

  static VerifyReport of(DeviceChoice choice, long size, List<Check> checks) {
    Device device = choice.device();
    Capabilities capabilities = device.capabilities();
    return new VerifyReport(
        device.name(),
        device.driver(),
        device.isHardware(),
        choice.why(),
        device.description(),
        Words.of(capabilities.pinning()),
        capabilities.realBusAddresses(),
        size,
        checks,
        count(checks, Status.SKIPPED) == 0,
        count(checks, Status.FAILED) == 0);
  }

  @Override
  public void print(Terminal terminal) {
    new Table()
        .row("Device", device + ": " + choice)
        .row("Driver", driver + ": " + description)
        .row(
            "Memory",
            "pinning=%s, %s bus addresses"
                .formatted(pinning, realBusAddresses ? "real" : "assumed"))
        .row("Buffers", "two of " + Sizes.format(size))
        .print(terminal);
    terminal.line("");
    Table table = new Table().heading("PATH", "CHECK", "RESULT", "DETAIL");
    for (Check check : checks) {
      Cell result =
          switch (check.status()) {
            case PASSED -> new Cell(Style.GOOD, "passed");
            case FAILED -> new Cell(Style.BAD, "FAILED");
            case SKIPPED -> new Cell(Style.WARNING, "skipped");
          };
      table.row(check.path(), check.name(), result, check.detail());
    }
    table.print(terminal);
    terminal.line("");
    long good = count(checks, Status.PASSED);
    if (!passed) {
      terminal.line(
          Style.BAD,
          "FAILED on %s: %d of %d checks."
              .formatted(device, count(checks, Status.FAILED), checks.size()));
    } else if (complete) {
      terminal.line(Style.GOOD, "Passed on %s: all %d checks.".formatted(device, good));
    } else {
      terminal.line(
          Style.WARNING,
          "Passed on %s as far as it can be checked: %d checks passed, %d could not run."
              .formatted(device, good, checks.size() - good));
    }
  }

  @Override
  public boolean succeeded() {
    return passed;
  }

  private static long count(List<Check> checks, Status status) {
    return checks.stream().filter(check -> check.status() == status).count();
  }
}
