package io.pindown.cli.internal.verify;

import io.pindown.Pindown;
import io.pindown.cli.internal.command.DeviceChoice;
import io.pindown.cli.internal.command.Subcommand;
import io.pindown.cli.internal.memory.Allocation;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "verify",
    description = {
      "Moves a pattern through a device by send, read and write, and compares it.",
      "Two buffers are registered directly, then through the cache. A closed key must be refused."
    },
    footer = {
      "  pindown verify",
      "  pindown verify --device mlx5_0 --size 64M",
      "  pindown verify --device 'sim?pinning=none'"
    })
public final class VerifyCommand extends Subcommand {
  @Option(
      names = "--device",
      paramLabel = "NAME",
      description =
          "A name from 'pindown devices'. Default: the first hardware with an active port, else sim.")
  @Nullable String name;

  @Option(
      names = "--size",
      paramLabel = "SIZE",
      description = "The size of each buffer. Default: 1M, which fits an 8 MiB memlock limit.")
  long size = 1 << 20;

  @Override
  public Integer call() {
    Allocation.checkFits(size, 2);
    Pindown pindown = pindowns.get();
    try (DeviceChoice choice = DeviceChoice.open(pindown, name)) {
      root.warnOfUnloadedDrivers(pindown);
      return root.show(
          VerifyReport.of(choice, size, new Verifier(choice.device(), size, terminal).run()));
    }
  }
}
