package io.pindown.examples.blocks;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.examples.common.Console;
import io.pindown.examples.common.Link;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** The command line of the block server and its client. */
@Command(
    name = "bin/example blocks",
    description = "Moves a folder's files by RDMA read.",
    showDefaultValues = true,
    scope = ScopeType.INHERIT)
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public final class Blocks {
  @Spec CommandSpec spec;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Shows this help.")
  boolean help;

  Blocks() {}

  public static void main(String[] args) {
    System.exit(commandLine().execute(args));
  }

  static CommandLine commandLine() {
    return Console.commandLine(new Blocks());
  }

  @Command(description = "Offers a folder's files until it is stopped.")
  void serve(@Parameters(paramLabel = "FOLDER") Path folder, @Mixin Link link) throws IOException {
    InetSocketAddress address = link.address();
    try (Device device = link.open();
        Domain domain = device.newDomain();
        BlockServer server = new BlockServer(domain, folder, address, this::print)) {
      server.serve();
    }
  }

  @Command(description = "Fetches a server's files into a folder, and checks their hashes.")
  void fetch(
      @Parameters(paramLabel = "FOLDER") Path folder,
      @Mixin Link link,
      @Option(
              names = "--timeout",
              paramLabel = "SECONDS",
              defaultValue = "10",
              description = "The longest wait for the server.")
          int seconds)
      throws IOException {
    Duration timeout = link.timeout(seconds);
    InetSocketAddress address = link.address();
    try (Device device = link.open();
        Domain domain = device.newDomain()) {
      BlockClient.fetch(domain, address, folder, timeout, this::print);
    }
  }

  @Command(
      description = "Runs a server and a client in one process, which works on the simulator too.")
  void copy(
      @Parameters(paramLabel = "FROM") Path from,
      @Parameters(paramLabel = "TO") Path to,
      @Option(
              names = "--device",
              paramLabel = "NAME",
              defaultValue = "sim",
              description = "The device.")
          String name)
      throws IOException {
    try (Device device = Pindown.load().open(name);
        Domain serving = device.newDomain();
        Domain fetching = device.newDomain();
        BlockServer server =
            new BlockServer(
                serving,
                from,
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                this::print)) {
      Thread.ofVirtual().start(server::serve);
      BlockClient.fetch(fetching, server.address(), to, Duration.ofSeconds(10), this::print);
    }
  }

  private void print(String line) {
    spec.commandLine().getOut().println(Console.printable(line));
  }
}
