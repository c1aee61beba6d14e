package io.pindown.cli.internal.devices;

import io.pindown.DeviceInfo;
import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The result of {@code devices}. */
record DevicesReport(List<DeviceRow> devices, List<DriverRow> drivers) implements Report {
  record DeviceRow(String name, String driver, boolean hardware, String description) {
    DeviceRow(DeviceInfo info) {
      this(info.name(), info.driver(), info.isHardware(), info.description());
    }
  }

  record DriverRow(
      String name, boolean loaded, boolean model, String description, @Nullable String problem) {
    DriverRow(DriverInfo info) {
      this(
          info.name(),
          info.isLoaded(),
          info.hasModel(),
          info.description(),
          info.problem().orElse(null));
    }
  }

  static DevicesReport of(Pindown pindown) {
    return new DevicesReport(
        pindown.devices().stream().map(DeviceRow::new).toList(),
        pindown.drivers().stream().map(DriverRow::new).toList());
  }

  @Override
  public void print(Terminal terminal) {
    Table table = new Table().heading("DEVICE", "DRIVER", "KIND", "DESCRIPTION");
    for (DeviceRow device : devices) {
      Cell kind =
          device.hardware() ? new Cell(Style.GOOD, "hardware") : new Cell(Style.PLAIN, "simulated");
      table.row(device.name(), device.driver(), kind, device.description());
    }
    table.print(terminal);
    terminal.line("");

    table = new Table().heading("DRIVER", "MODEL", "DESCRIPTION");
    for (DriverRow driver : drivers) {
      table.row(driver.name(), driver.model() ? "yes" : "no", driver.description());
      if (driver.problem() != null) {
        String problem = Words.sentence(driver.problem());
        table.row(
            "",
            "",
            driver.loaded()
                ? new Cell(Style.PLAIN, "No devices, because " + problem)
                : new Cell(Style.BAD, "Not loaded: " + problem));
      }
    }
    table.print(terminal);
    if (devices.stream().noneMatch(DeviceRow::hardware)) {
      terminal.line("");
      terminal.line("There is no RDMA hardware here. If there should be, run 'pindown doctor'.");
    }
  }

  @Override
  public boolean succeeded() {
    return true;
  }
}
