package io.pindown.cli.internal.command;

import io.pindown.Pindown;
import io.pindown.cli.internal.output.Terminal;
import jakarta.inject.Inject;
import jakarta.inject.Provider;
import java.util.concurrent.Callable;

/** What Guice gives every command. A call returns the exit code. */
public abstract class Subcommand implements Callable<Integer> {
  @Inject protected RootCommand root;
  @Inject protected Terminal terminal;

  /** A provider, so that the drivers load only after {@code --plugins} has been parsed. */
  @Inject protected Provider<Pindown> pindowns;
}
