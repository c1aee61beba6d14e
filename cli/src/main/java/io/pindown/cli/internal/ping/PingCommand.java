package io.pindown.cli.internal.ping;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Handshake;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkQueue;
import io.pindown.cli.internal.command.DeviceChoice;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.Subcommand;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "ping",
    description = {
      "Checks the bytes between two machines, then measures latency and bandwidth.",
      "Start it with --listen on one machine, and give its address on the other. Nothing is"
          + " authenticated or encrypted: whoever reaches the port gets a buffer of their own."
    },
    footer = {
      "  pindown ping --listen 10.0.0.5:7470",
      "  pindown ping 10.0.0.5:7470",
      "  pindown ping --device fabric:tcp localhost --sizes 64,1M --json"
    })
public final class PingCommand extends Subcommand {
  private static final List<Long> DEFAULT_SIZES = List.of(8L, 256L, 4L << 10, 64L << 10, 1L << 20);
  private static final Duration DEFAULT_TIME = Duration.ofMillis(300);
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);

  @Parameters(
      paramLabel = "HOST:PORT",
      arity = "0..2",
      hideParamSyntax = true,
      description =
          "Where the server listens. The default port is " + SocketAddresses.DEFAULT_PORT + ".")
  List<String> server = new ArrayList<>();

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description =
          "Be the server, on this address only: loopback without a host, and all with 0.0.0.0."
              + " Port 0 takes a free one.")
  @Nullable String listen;

  @Option(
      names = "--once",
      description = "With --listen: exit when a client has left. --json does too.")
  boolean once;

  @Option(
      names = "--device",
      paramLabel = "NAME",
      description =
          "A name from 'pindown devices'; fabric:tcp needs no adapter. Default: the first hardware"
              + " with an active port.")
  @Nullable String deviceName;

  @Option(
      names = "--handshake",
      paramLabel = "KIND",
      description = "How to connect, alike on both sides: pindown (the default) or rdma-cm.")
  Handshake handshake = Handshake.PINDOWN;

  @Option(
      names = {"--sizes", "--size"},
      paramLabel = "SIZE,...",
      description = "The sizes to measure, up to 64M. Default: 8,256,4K,64K,1M.")
  List<String> sizeLists = new ArrayList<>();

  @Option(
      names = "--seconds",
      paramLabel = "SECONDS",
      description = "The time for each operation and size. Default: 0.3.")
  @Nullable Duration each;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "The longest wait for the server. Default: 10.")
  @Nullable Duration timeout;

  @Override
  public Integer call() {
    if (listen != null) {
      return serve(listen);
    }
    if (server.isEmpty()) {
      throw Failures.mistake(
          "Run 'pindown ping --listen HOST:PORT' on one machine, and 'pindown ping HOST:PORT' on the other.");
    }
    if (once) {
      throw Failures.mistake("--once goes with --listen.");
    }
    return ping(String.join(" ", server));
  }

  private Device open() {
    if (deviceName != null) {
      return pindowns.get().open(deviceName);
    }
    return DeviceChoice.defaultHardware(pindowns.get())
        .orElseThrow(() ->
            new PindownException(
                Reason.UNAVAILABLE,
                "There is no RDMA hardware here; 'pindown doctor' says why. To ping without an"
                    + " adapter, add --device fabric:tcp on both sides."));
  }

  private int serve(String host) {
    // In "--listen HOST PORT" the port is parsed as a parameter.
    if (!String.join(" ", server).matches("\\d*")) {
      throw Failures.mistake("Give either --listen or a server's address, not both.");
    }
    if (!sizeLists.isEmpty() || each != null || timeout != null) {
      throw Failures.mistake("--sizes, --seconds and --timeout are for the side without --listen.");
    }
    InetSocketAddress address = SocketAddresses.parse(host + " " + String.join(" ", server));
    try (Device device = open();
        Domain domain = device.newDomain();
        PingServer listening = new PingServer(domain, address, handshake, this::log)) {
      log(
          "Listening on %s with %s."
              .formatted(SocketAddresses.format(listening.address()), device.name()));
      while (true) {
        ListenReport report = listening.serveUntilOneLeaves();
        if (once || root.wantsJson()) {
          return root.show(report);
        }
      }
    }
  }

  private int ping(String typed) {
    List<Long> sizes = sizeLists.isEmpty() ? DEFAULT_SIZES : SizeList.parse(sizeLists);
    InetSocketAddress address = SocketAddresses.parse(typed);
    if (address.getPort() == 0) {
      throw Failures.mistake("Port 0 is only for --listen. Give the port that the server printed.");
    }
    long length = sizes.getLast();
    try (Device device = open();
        Arena arena = Arena.ofShared();
        Domain domain = device.newDomain();
        Region outgoing = domain.register(arena.allocate(length, 4096), Access.LOCAL_WRITE);
        Region incoming = domain.register(arena.allocate(length, 4096), Access.LOCAL_WRITE);
        WorkQueue queue = domain.newWorkQueue()) {
      terminal.progress("Connecting to " + SocketAddresses.format(address));
      PingConnection connection =
          new PingConnection(
              queue,
              address,
              handshake,
              outgoing,
              incoming,
              Objects.requireNonNullElse(timeout, DEFAULT_TIMEOUT));
      PingClient client =
          new PingClient(connection, sizes, device.capabilities().maxMessageLength(), terminal);
      client.checkBytes();
      List<PingReport.Measurement> measurements =
          client.measure(Objects.requireNonNullElse(each, DEFAULT_TIME));
      List<PingReport.Check> checks = client.checks();
      return root.show(
          new PingReport(
              device.name(),
              SocketAddresses.format(address),
              connection.serverDevice(),
              checks,
              measurements,
              checks.stream().allMatch(PingReport.Check::passed)));
    }
  }

  /** With {@code --json}, standard output is kept for the one object. */
  private void log(String line) {
    if (root.wantsJson()) {
      terminal.error(line);
    } else {
      terminal.line(line);
      terminal.out().flush();
    }
  }
}
