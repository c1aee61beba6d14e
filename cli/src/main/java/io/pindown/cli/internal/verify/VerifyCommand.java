package io.pindown.cli.internal.verify;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Port;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.command.Subcommand;
import io.pindown.cli.internal.memory.Allocation;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "verify",
    description = {
      "Moves a pattern through a device by send, read and write, and compares it.",
      "A registered, cached or pooled key must open only its region, and end with it."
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
      description = "A name from 'pindown devices'. Default: the first active adapter, else sim.")
  @Nullable String name;

  @Option(
      names = "--size",
      paramLabel = "SIZE",
      description = "The size of each buffer. Default: 1M, which fits an 8 MiB memlock limit.")
  long size = 1 << 20;

  @Override
  protected Report run(Pindown pindown) {
    Allocation.checkFits(size, 2);
    try (Device device = open(pindown, name).orElseGet(() -> pindown.open("sim"));
        Arena arena = Arena.ofShared();
        Domain domain = device.newDomain()) {
      warnOfUnloadedDrivers(pindown);
      terminal.progress("Allocating two buffers of " + Sizes.format(size));
      List<VerifyReport.Check> checks = new Verifier(domain, arena, size, terminal).run();
      return new VerifyReport(device, choice(device), size, checks);
    }
  }

  private String choice(Device device) {
    if (name != null) {
      return (device.isHardware() ? "hardware" : "software") + ", as named";
    }
    if (!device.isHardware()) {
      return "the simulator, since there is no RDMA hardware here";
    }
    boolean active = device.ports().stream().anyMatch(port -> port.state() == Port.State.ACTIVE);
    String why = active ? " with an active port" : ", since none has an active port";
    return "the first hardware device" + (device.ports().isEmpty() ? "" : why);
  }
}
