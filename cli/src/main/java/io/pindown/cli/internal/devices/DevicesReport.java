package io.pindown.cli.internal.devices;

import io.pindown.DeviceInfo;
import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.Port;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The result of {@code devices}. */
record DevicesReport(List<DeviceRow> devices, List<DriverRow> drivers) implements Report {
  record DeviceRow(
      String name, String driver, boolean hardware, String description, List<PortRow> ports) {
    DeviceRow(DeviceInfo info) {
      this(
          info.name(),
          info.driver(),
          info.isHardware(),
          info.description(),
          info.ports().stream().map(PortRow::new).toList());
    }
  }

  record PortRow(
      int number,
      Port.State state,
      Port.LinkLayer linkLayer,
      @Nullable Long bitsPerSecond,
      int mtu,
      List<String> addresses) {
    PortRow(Port port) {
      this(
          port.number(),
          port.state(),
          port.linkLayer(),
          port.bitsPerSecond().isPresent() ? port.bitsPerSecond().getAsLong() : null,
          port.mtu(),
          port.addresses());
    }

    String summary() {
      List<String> facts = new ArrayList<>();
      switch (linkLayer) {
        case INFINIBAND -> facts.add("InfiniBand");
        case ETHERNET -> facts.add("Ethernet");
        default -> {}
      }
      if (bitsPerSecond != null) {
        facts.add(
            BigDecimal.valueOf(bitsPerSecond, 9).stripTrailingZeros().toPlainString() + " Gb/s");
      }
      facts.add("MTU " + mtu);
      facts.addAll(addresses);
      return String.join(", ", facts);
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
          device.hardware() ? new Cell(Style.GOOD, "hardware") : new Cell(Style.PLAIN, "software");
      table.row(device.name(), device.driver(), kind, device.description());
      // A simulator's ports are always up, and would only lengthen the list.
      for (PortRow port : device.hardware() ? device.ports() : List.<PortRow>of()) {
        Style style = port.state() == Port.State.ACTIVE ? Style.GOOD : Style.WARNING;
        table.row(
            "  port " + port.number(), "", new Cell(style, Words.of(port.state())), port.summary());
      }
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
