package io.pindown.cli.internal.devices;

import io.pindown.Pindown;
import io.pindown.cli.internal.command.RootCommand;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(
    name = "devices",
    description =
        "Lists the devices with their ports, the drivers, and why a driver finds no device.",
    footer = {"  pindown devices", "  pindown devices --plugins ~/drivers --json"})
public final class DevicesCommand implements Callable<Integer> {
  private final RootCommand root;
  private final Provider<Pindown> pindown;

  @Inject
  DevicesCommand(RootCommand root, Provider<Pindown> pindown) {
    this.root = root;
    this.pindown = pindown;
  }

  @Override
  public Integer call() {
    return root.show(DevicesReport.of(pindown.get()));
  }
}
