package io.pindown.cli.internal.command;

import com.google.inject.Provider;
import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.output.Terminal;
import io.pindown.cli.internal.output.Words;
import jakarta.inject.Inject;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** The base of every command: it prints the result in the form that was asked for. */
public abstract class Subcommand implements Callable<Integer> {
  @Inject protected RootCommand root;
  @Inject protected Terminal terminal;

  /** A provider, so that the drivers load only after {@code --plugins} has been parsed. */
  @Inject private Provider<Pindown> pindowns;

  protected abstract Report run(Pindown pindown);

  @Override
  public final Integer call() {
    Report report = run(pindowns.get());
    if (root.json) {
      terminal.json(report.json());
    } else {
      report.print(terminal);
    }
    return report.passed() ? 0 : 1;
  }

  /** Opens the named device, or else the hardware that an application gets, if there is any. */
  protected static Optional<Device> open(Pindown pindown, @Nullable String name) {
    try {
      return Optional.of(name == null ? pindown.open() : pindown.open(name));
    } catch (PindownException e) {
      if (name == null && e.reason() == Reason.NOT_FOUND) {
        return Optional.empty();
      }
      throw e;
    }
  }

  /** Warns of drivers that failed to load, since a user may think that the result covers them. */
  protected void warnOfUnloadedDrivers(Pindown pindown) {
    Words.notLoaded(pindown.drivers()).forEach(line -> terminal.error("warning: " + line));
  }
}
