package io.pindown.cli.internal.conform;

import io.pindown.DeviceInfo;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.command.DeviceChoice;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.Subcommand;
import io.pindown.cli.internal.command.UserFiles;
import io.pindown.cli.internal.conform.ConformReport.DeviceRun;
import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Rule;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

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
  List<String> named = new ArrayList<>();

  @Option(names = "--all", description = "Every device that 'pindown devices' lists.")
  boolean all;

  @Option(
      names = "--seed",
      paramLabel = "NUMBER",
      converter = SeedConverter.class,
      description =
          "The seed of the random layouts, as a failure prints it. Default: ${DEFAULT-VALUE}.")
  long seed = Conformance.DEFAULT_SEED;

  @Option(
      names = "--junit",
      paramLabel = "FILE",
      description = "Also write the results as JUnit XML.")
  @Nullable Path junit;

  @Override
  public Integer call() {
    if (all && !named.isEmpty()) {
      throw Failures.mistake("Give either --all or --device, not both.");
    }
    if (junit != null) {
      UserFiles.checkWritable(junit);
    }
    Pindown pindown = pindowns.get();
    // A mistyped name should not wait until the devices before it are done.
    named.forEach(name -> pindown.open(name).close());
    List<String> devices = devices(pindown);
    List<DeviceRun> runs = new ArrayList<>();
    for (String device : devices) {
      runs.add(
          run(
              pindown,
              device,
              "Device %d of %d, %s".formatted(runs.size() + 1, devices.size(), device)));
    }
    if (all || root.hasPlugins()) {
      // A driver that did not load fails the run, or a vendor's run could pass without testing it.
      pindown.drivers().stream()
          .filter(driver -> !driver.isLoaded())
          .forEach(driver ->
              runs.add(
                  DeviceRun.failed(driver.name(), "Not loaded: " + driver.problem().orElse(""))));
    } else {
      root.warnOfUnloadedDrivers(pindown);
    }
    ConformReport report = ConformReport.of(seed, runs);
    if (junit != null) {
      UserFiles.write(junit, JunitXml.of(report));
    }
    return root.show(report);
  }

  private List<String> devices(Pindown pindown) {
    if (all) {
      return pindown.devices().stream().map(DeviceInfo::name).toList();
    }
    if (!named.isEmpty()) {
      return named.stream().distinct().toList();
    }
    try (DeviceChoice choice = DeviceChoice.open(pindown, null)) {
      return List.of(choice.device().name());
    }
  }

  private DeviceRun run(Pindown pindown, String device, String label) {
    int rules = Conformance.rules().size();
    Consumer<Rule> progress =
        rule ->
            terminal.progress(
                "%s: rule %d of %d, %s".formatted(label, rule.number(), rules, rule.title()));
    try {
      return DeviceRun.of(device, Conformance.run(pindown, device, seed, progress));
    } catch (PindownException e) {
      // A memlock limit is the machine's fault, so it ends the run and is not blamed on this
      // device.
      if (!all || e.reason() == Reason.MEMLOCK_LIMIT) {
        throw e;
      }
      return DeviceRun.failed(device, Failures.message(e));
    }
  }

  /** A seed is signed, unlike every other number of the command. */
  static final class SeedConverter implements ITypeConverter<Long> {
    @Override
    public Long convert(String text) {
      try {
        return text.regionMatches(true, 0, "0x", 0, 2)
            ? Long.parseUnsignedLong(text.substring(2), 16)
            : Long.parseLong(text);
      } catch (NumberFormatException e) {
        throw new TypeConversionException("'" + text + "' is not a 64-bit number.");
      }
    }
  }
}
