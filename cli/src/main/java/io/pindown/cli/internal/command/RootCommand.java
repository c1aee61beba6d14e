package io.pindown.cli.internal.command;

import io.pindown.DriverInfo;
import io.pindown.Pindown;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import io.pindown.core.PindownBuilder;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The options that every command has, and the printing of a result as they ask. */
@Singleton
@Command(
    name = "pindown",
    description = "Checks, explains and diagnoses RDMA devices and memory registration.",
    scope = ScopeType.INHERIT,
    sortOptions = false,
    sortSynopsis = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 90,
    versionProvider = RootCommand.Version.class,
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:success",
      "1:a check failed",
      "2:a mistake in the command line or its input",
      "3:this machine or device cannot do it; the message has the remedy",
      "4:a bug in Pindown or in a plugin"
    },
    footerHeading = "%nExamples:%n",
    footer = {"  pindown verify", "  pindown ping --help", "  pindown plan --help"})
public final class RootCommand {
  @Option(
      names = "--json",
      scope = ScopeType.INHERIT,
      order = 100,
      description = "Print one JSON object instead of text.")
  boolean json;

  @Option(
      names = "--plugins",
      paramLabel = "DIR",
      scope = ScopeType.INHERIT,
      order = 101,
      description = "Also load the drivers in this folder's jars. May be repeated.")
  void addPlugins(List<Path> folders) {
    // With a field, picocli would let folders after the command's name replace those before it.
    plugins.addAll(folders);
  }

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      order = 102,
      description = "Show this help.")
  boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      order = 103,
      description = "Show the version.")
  boolean version;

  private final Set<Path> plugins = new LinkedHashSet<>();
  private final Terminal terminal;

  @Inject
  RootCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  public PindownBuilder newBuilder() {
    PindownBuilder builder = PindownBuilder.create();
    for (Path folder : plugins) {
      builder = builder.plugins(folder);
    }
    return builder;
  }

  public boolean wantsJson() {
    return json;
  }

  public boolean hasPlugins() {
    return !plugins.isEmpty();
  }

  /** Warns of drivers that failed to load, since a user may think that the result covers them. */
  public void warnOfUnloadedDrivers(Pindown pindown) {
    for (DriverInfo driver : pindown.drivers()) {
      if (!driver.isLoaded()) {
        terminal.error("warning: " + Words.notLoaded(driver));
      }
    }
  }

  /** Prints a command's result in the form that was asked for, and returns its exit code. */
  public int show(Report report) {
    if (json) {
      terminal.json(report.json());
    } else {
      report.print(terminal);
    }
    return report.succeeded() ? ExitCode.SUCCESS : ExitCode.CHECK_FAILED;
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = RootCommand.class.getPackage().getImplementationVersion();
      return new String[] {"pindown " + Objects.requireNonNullElse(version, "(not packaged)")};
    }
  }
}
