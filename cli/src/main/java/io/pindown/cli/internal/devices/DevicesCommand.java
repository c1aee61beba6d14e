package io.pindown.cli.internal.devices;

import io.pindown.cli.internal.command.Subcommand;
import picocli.CommandLine.Command;

@Command(
    name = "devices",
    description =
        "Lists the devices with their ports, the drivers, and why a driver finds no device.",
    footer = {"  pindown devices", "  pindown devices --plugins ~/drivers --json"})
public final class DevicesCommand extends Subcommand {

  @Override
  public Integer call() {
    return root.show(DevicesReport.of(pindowns.get()));
  }
}
