package io.pindown.cli.internal.devices;

import io.pindown.DeviceInfo;
import io.pindown.DriverInfo;
import io.pindown.Port;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Json;
import io.pindown.cli.internal.output.Table;
import io.pindown.cli.internal.output.Table.Cell;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Terminal.Style;
import io.pindown.cli.internal.output.Words;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;

/** The result of {@code devices}. */
record DevicesReport(List<DeviceInfo> devices, List<DriverInfo> drivers) implements Report {
  @Override
  public Json json() {
    return new Json()
        .with("devices", devices, DevicesReport::json)
        .with("drivers", drivers, DevicesReport::json);
  }

  private static Json json(DeviceInfo device) {
    return new Json()
        .with("name", device.name())
        .with("driver", device.driver())
        .with("hardware", device.isHardware())
        .with("description", device.description())
        .with("ports", device.ports(), DevicesReport::json);
  }

  private static Json json(Port port) {
    return new Json()
        .with("number", port.number())
        .with("state", port.state())
        .with("linkLayer", port.linkLayer())
        .with("bitsPerSecond", port.bitsPerSecond().stream().boxed().findAny().orElse(null))
        .with("mtu", port.mtu())
        .with("addresses", port.addresses());
  }

  private static Json json(DriverInfo driver) {
    return new Json()
        .with("name", driver.name())
        .with("loaded", driver.isLoaded())
        .with("model", driver.hasModel())
        .with("description", driver.description())
        .with("problem", driver.problem().orElse(null));
  }

  @Override
  public void print(Terminal terminal) {
    Table table = new Table("DEVICE", "DRIVER", "KIND", "DESCRIPTION");
    for (DeviceInfo device : devices) {
      Object kind = device.isHardware() ? new Cell(Style.GOOD, "hardware") : "software";
      table.row(device.name(), device.driver(), kind, device.description());
      // A simulator's ports are always up, and would only lengthen the list.
      for (Port port : device.isHardware() ? device.ports() : List.<Port>of()) {
        Style style = port.state() == Port.State.ACTIVE ? Style.GOOD : Style.WARNING;
        table.row(
            "  port " + port.number(), "", new Cell(style, Words.of(port.state())), facts(port));
      }
    }
    terminal.print(table);
    table = new Table("DRIVER", "MODEL", "DESCRIPTION");
    for (DriverInfo driver : drivers) {
      table.row(driver.name(), driver.hasModel() ? "yes" : "no", driver.description());
      String problem = Words.sentence(driver.problem().orElse(""));
      if (!driver.isLoaded()) {
        table.row("", "", new Cell(Style.BAD, "Not loaded: " + problem));
      } else if (driver.problem().isPresent()) {
        table.row("", "", "No devices, because " + problem);
      }
    }
    terminal.section().print(table);
    if (devices.stream().noneMatch(DeviceInfo::isHardware)) {
      terminal
          .section()
          .print("There is no RDMA hardware here. If there should be, run 'pindown doctor'.");
    }
  }

  private static String facts(Port port) {
    List<String> facts = new ArrayList<>();
    if (port.linkLayer() != Port.LinkLayer.UNSPECIFIED) {
      facts.add(port.linkLayer() == Port.LinkLayer.ETHERNET ? "Ethernet" : "InfiniBand");
    }
    port.bitsPerSecond()
        .ifPresent(bits ->
            facts.add(BigDecimal.valueOf(bits, 9).stripTrailingZeros().toPlainString() + " Gb/s"));
    facts.add("MTU " + port.mtu());
    facts.addAll(port.addresses());
    return String.join(", ", facts);
  }
}
