package io.pindown.cli.internal.doctor;

import io.pindown.Pindown;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.command.Subcommand;
import picocli.CommandLine.Command;

@Command(
    name = "doctor",
    description = {
      "Says why registration fails or crawls here, and what to do about it.",
      "Run it as the application runs: the same user, unit or container. A problem gives exit code"
          + " 1; a warning does not."
    },
    footer = {"  pindown doctor", "  pindown doctor --json"})
public final class DoctorCommand extends Subcommand {

  @Override
  protected Report run(Pindown pindown) {
    return DoctorReport.of(Machine.inspect(pindown), pindown.drivers());
  }
}
