package io.pindown.cli.internal.conform;

import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.command.Subcommand;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Rule;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "conform",
    description = "Runs the conformance kit, and shows which rules each device keeps.",
    footer = {
      "  pindown conform --all",
      "  pindown conform --plugins target --device sim:acme --junit report.xml"
    })
public final class ConformCommand extends Subcommand {
  @Option(
      names = "--device",
      paramLabel = "NAME",
      description = "A name from 'pindown devices'; may be repeated. Default: as for verify.")
  Set<String> named = new LinkedHashSet<>();

  @Option(names = "--all", description = "Every device that 'pindown devices' lists.")
  boolean all;

  @Option(names = "--junit", paramLabel = "FILE", description = "Also write a JUnit XML report.")
  @Nullable Path junit;

  @Option(
      names = "--seed",
      paramLabel = "NUMBER",
      description =
          "The seed of the random layouts, as a failure prints it. Default: ${DEFAULT-VALUE}.")
  String seed = Long.toString(Conformance.DEFAULT_SEED);

  @Override
  protected Report run(Pindown pindown) {
    if (all && !named.isEmpty()) {
      throw Failures.mistake("Give either --all or --device, not both.");
    }
    if (junit != null) {
      UserFiles.checkWritable(junit);
    }
    List<DeviceRun> runs = new ArrayList<>();
    ConformReport report = new ConformReport(seed(), runs);
    List<String> devices = devices(pindown);
    for (String device : devices) {
      String label = "Device %d of %d, %s".formatted(runs.size() + 1, devices.size(), device);
      runs.add(run(pindown, device, label));
    }
    if (all || !root.plugins.isEmpty()) {
      // A driver that did not load fails the run, or a vendor's run could pass without testing it.
      for (DriverInfo driver : pindown.drivers()) {
        if (!driver.isLoaded()) {
          runs.add(DeviceRun.failed(driver.name(), "Not loaded: " + driver.problem().orElse("")));
        }
      }
    } else {
      warnOfUnloadedDrivers(pindown);
    }
    if (junit != null) {
      UserFiles.write(junit, JunitXml.of(report));
    }
    return report;
  }

  /** A seed is signed, unlike every other number of the command. */
  private long seed() {
    try {
      boolean hex = seed.regionMatches(true, 0, "0x", 0, 2);
      return hex ? Long.parseUnsignedLong(seed.substring(2), 16) : Long.parseLong(seed);
    } catch (NumberFormatException _) {
      throw Failures.mistake("--seed '%s' is not a 64-bit number.", seed);
    }
  }

  private List<String> devices(Pindown pindown) {
    if (all) {
      return pindown.devices().stream().map(DeviceInfo::name).toList();
    }
    if (named.isEmpty()) {
      try (Device device = open(pindown, null).orElseGet(() -> pindown.open("sim"))) {
        return List.of(device.name());
      }
    }
    // A mistyped name should not wait until the devices before it are done.
    named.forEach(name -> pindown.open(name).close());
    return List.copyOf(named);
  }

  private DeviceRun run(Pindown pindown, String device, String label) {
    String rules = " of " + Conformance.rules().size() + ", ";
    Consumer<Rule> progress =
        rule -> terminal.progress(label + ": rule " + rule.number() + rules + rule.title());
    try {
      return new DeviceRun(device, null, Conformance.run(pindown, device, seed(), progress));
    } catch (PindownException e) {
      // A memlock limit is the machine's fault, so it ends the run and no device is blamed.
      if (!all || e.reason() == Reason.MEMLOCK_LIMIT) {
        throw e;
      }
      return DeviceRun.failed(device, Failures.message(e));
    }
  }
}
