package io.pindown.cli.internal.command;

import com.google.inject.Binder;
import com.google.inject.Module;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.core.PindownBuilder;
import io.pindown.guice.PindownModule;
import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The options that every command has, and the bindings that depend on them. */
@Command(
    name = "pindown",
    description = "Checks, explains and diagnoses RDMA devices and memory registration.",
    scope = ScopeType.INHERIT,
    mixinStandardHelpOptions = true,
    sortOptions = false,
    sortSynopsis = false,
    abbreviateSynopsis = true,
    usageHelpWidth = 90,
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
public final class RootCommand implements Module {
  @Option(names = "--json", scope = ScopeType.INHERIT, description = "Print one JSON object.")
  public boolean json;

  public final Set<Path> plugins = new LinkedHashSet<>();
  private final Terminal terminal;

  public RootCommand(Terminal terminal) {
    this.terminal = terminal;
  }

  @Option(
      names = "--plugins",
      paramLabel = "DIR",
      scope = ScopeType.INHERIT,
      description = "Also load the drivers in this folder's jars. May be repeated.")
  void addPlugins(List<Path> folders) {
    // With a field, picocli would let folders after the command's name replace those before it.
    plugins.addAll(folders);
  }

  @Override
  public void configure(Binder binder) {
    binder.install(PindownModule.withoutDevice());
    binder.bind(RootCommand.class).toInstance(this);
    binder.bind(Terminal.class).toInstance(terminal);
    PindownModule.builder(binder).toProvider(this::newBuilder);
  }

  private PindownBuilder newBuilder() {
    PindownBuilder builder = PindownBuilder.create();
    plugins.forEach(builder::plugins);
    return builder;
  }
}
