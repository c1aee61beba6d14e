package io.pindown.cli.internal.ping;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Handshake;
import io.pindown.Pindown;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkQueue;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.command.Subcommand;
import io.pindown.spi.Sizes;
import java.lang.foreign.Arena;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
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
  @Parameters(
      paramLabel = "HOST:PORT",
      arity = "0..2",
      hideParamSyntax = true,
      description = "The server. The default port is " + SocketAddresses.DEFAULT_PORT + ".")
  List<String> server = new ArrayList<>();

  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      description =
          "Be the server, on this address only: loopback without a host, and all with 0.0.0.0."
              + " Port 0 takes a free one.")
  @Nullable String listen;

  @Option(names = "--once", description = "Serve only until a client has left. --json does too.")
  boolean once;

  @Option(
      names = "--device",
      paramLabel = "NAME",
      description = "The device; fabric:tcp needs no adapter. Default: the first active adapter.")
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

  @Option(names = "--seconds", description = "The time for each operation and size. Default: 0.3.")
  @Nullable Duration seconds;

  @Option(names = "--timeout", description = "The longest wait, in seconds. Default: 10.")
  @Nullable Duration timeout;

  @Override
  protected Report run(Pindown pindown) {
    // In "--listen HOST PORT" the port is parsed as a parameter.
    String parameters = String.join(" ", server);
    if (listen == null) {
      return ping(pindown, parameters);
    }
    if (!parameters.matches("\\d*")) {
      throw Failures.mistake("Give either --listen or a server's address, not both.");
    }
    if (!sizeLists.isEmpty() || seconds != null || timeout != null) {
      throw Failures.mistake("--sizes, --seconds and --timeout are for the side without --listen.");
    }
    InetSocketAddress address = SocketAddresses.parse(listen + " " + parameters);
    try (Device device = open(pindown);
        Domain domain = device.newDomain();
        PingServer listening = new PingServer(domain, address, handshake, this::log)) {
      return listening.serve(once || root.json);
    }
  }

  private Report ping(Pindown pindown, String typed) {
    if (server.isEmpty()) {
      throw Failures.mistake(
          "Run 'pindown ping --listen HOST:PORT' on one machine, and 'pindown ping HOST:PORT' on the other.");
    }
    if (once) {
      throw Failures.mistake("--once goes with --listen.");
    }
    List<Long> sizes = sizes(sizeLists.isEmpty() ? "8,256,4K,64K,1M" : String.join(";", sizeLists));
    InetSocketAddress address = SocketAddresses.parse(typed);
    if (address.getPort() == 0) {
      throw Failures.mistake("Port 0 is only for --listen. Give the port that the server printed.");
    }
    long length = sizes.getLast();
    Duration wait = timeout == null ? Duration.ofSeconds(10) : timeout;
    byte[] greeting = PingProtocol.clientGreeting(length);
    var options = ConnectOptions.defaults().withHandshake(handshake).withGreeting(greeting);
    try (Device device = open(pindown);
        Arena arena = Arena.ofShared();
        Domain domain = device.newDomain();
        Region out = domain.register(arena.allocate(length, 4096), Access.LOCAL_WRITE);
        Region in = domain.register(arena.allocate(length, 4096), Access.LOCAL_WRITE);
        WorkQueue queue = domain.newWorkQueue()) {
      String name = SocketAddresses.format(address);
      terminal.progress("Connecting to " + name);
      var connection =
          new PingConnection(queue, queue.connect(address, wait, options), name, out, in, wait);
      return new PingClient(connection, sizes, device.capabilities().maxMessageLength(), terminal)
          .run(device.name(), seconds == null ? Duration.ofMillis(300) : seconds);
    }
  }

  /** Returns the different sizes of a list, in ascending order. */
  private static List<Long> sizes(String list) {
    // 4,096 could be one size or two. Nobody writes a size with a leading zero, so there it is one.
    if (list.matches("(^|.*[,;\\s])\\d{1,3},0\\d\\d(\\D.*|$)")) {
      throw Failures.mistake(
          "In --sizes a comma separates two sizes. Write '%s' without thousands separators.", list);
    }
    Stream<String> each = Stream.of(list.strip().split("\\s*(?:[,;]\\s*)+|\\s+(?=\\d)"));
    List<Long> sizes = each.map(Sizes::parse).distinct().sorted().toList();
    if (sizes.isEmpty() || sizes.getFirst() < 1 || sizes.getLast() > PingProtocol.MAX_SIZE) {
      String most = Sizes.format(PingProtocol.MAX_SIZE);
      throw Failures.mistake("Each of --sizes must be from 1 byte to %s, unlike '%s'.", most, list);
    }
    return sizes;
  }

  private Device open(Pindown pindown) {
    String none =
        "There is no RDMA hardware here; 'pindown doctor' says why. To ping without an adapter, add --device fabric:tcp on both sides.";
    return open(pindown, deviceName).orElseThrow(() -> Failures.of(Reason.UNAVAILABLE, none));
  }

  /** With {@code --json}, standard output is kept for the one object. */
  private void log(String line) {
    if (root.json) {
      terminal.error(line);
    } else {
      terminal.print(line);
      terminal.out().flush();
    }
  }
}
