package io.pindown.cli.internal.devices;

import io.pindown.Pindown;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.command.Subcommand;
import picocli.CommandLine.Command;

@Command(
    name = "devices",
    description = "Lists the devices with their ports, the drivers, and why a driver finds none.",
    footer = {"  pindown devices", "  pindown devices --plugins ~/drivers --json"})
public final class DevicesCommand extends Subcommand {
  @Override
  protected Report run(Pindown pindown) {
    return new DevicesReport(pindown.devices(), pindown.drivers());
  }
}
