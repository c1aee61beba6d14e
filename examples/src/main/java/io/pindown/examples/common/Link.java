package io.pindown.examples.common;

import io.pindown.Device;
import io.pindown.Pindown;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import picocli.CommandLine.Spec.Target;

/** The options on which an example's server and its client must agree. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public final class Link {
  @Spec(Target.MIXEE)
  CommandSpec command;

  @Option(
      names = "--device",
      paramLabel = "NAME",
      description = "The device; by default the first adapter. fabric:tcp needs no adapter.")
  @Nullable String device;

  @Option(
      names = "--host",
      paramLabel = "HOST",
      description = "The server's address. Nothing is authenticated: whoever reaches it is served.")
  String host = "127.0.0.1";

  @Option(
      names = "--port",
      paramLabel = "PORT",
      description = "The server's TCP port; with 0 it picks one.")
  int port = 7471;

  /** Returns the server's address. */
  public InetSocketAddress address() throws IOException {
    require(port >= 0 && port <= 65_535, "--port must be from 0 to 65535.");
    InetSocketAddress address = new InetSocketAddress(host, port);
    if (address.isUnresolved()) {
      throw new IOException("Cannot find the host '" + host + "'.");
    }
    return address;
  }

  /** Opens the device, which must be able to reach another process. */
  public Device open() {
    if (device == null) {
      return Pindown.load().open();
    }
    Device opened = Pindown.load().open(device);
    if (opened.driver().equals("sim")) {
      opened.close();
      require(false, "A simulator's keys work only in its own process. Use --device fabric:tcp.");
    }
    return opened;
  }

  /** Checks the value of a client's {@code --timeout}. */
  public Duration timeout(int seconds) {
    require(seconds >= 1 && seconds <= 86_400, "--timeout must be from 1 to 86400 seconds.");
    return Duration.ofSeconds(seconds);
  }

  /** Reports a mistake in the command line unless it is valid. */
  public void require(boolean valid, String message) {
    if (!valid) {
      throw new ParameterException(command.commandLine(), message);
    }
  }
}
