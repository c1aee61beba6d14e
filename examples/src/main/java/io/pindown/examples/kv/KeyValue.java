package io.pindown.examples.kv;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.examples.common.Console;
import io.pindown.examples.common.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.function.ToLongFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of the key-value server and its client. */
@Command(
    name = "bin/example kv",
    description = "Keeps a number for each key, which clients change by RDMA atomics.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields
public final class KeyValue extends Console {

  /** What every client command takes. */
  static final class Request {
    @Parameters(index = "0", paramLabel = "KEY")
    String key;

    @Option(
        names = "--timeout",
        paramLabel = "SECONDS",
        description = "The longest wait for the server.")
    int seconds = 10;
  }

  public static void main(String[] args) {
    System.exit(new KeyValue().commandLine().execute(args));
  }

  @Command(description = "Serves until it is stopped.")
  void serve(@Mixin Link link) throws IOException {
    InetSocketAddress address = link.address();
    try (Device device = link.open();
        KeyValueServer server = new KeyValueServer(device, address, this::print)) {
      print(
          "Serving from %s on %s port %d"
              .formatted(device.name(), address.getHostString(), server.address().getPort()));
      server.serve();
    }
  }

  @Command(description = "Prints a key's value.")
  void get(@Mixin Request request, @Mixin Link link) throws IOException {
    run(request, link, client -> client.get(request.key));
  }

  @Command(description = "Sets a key's value, and prints the old one.")
  void set(
      @Mixin Request request,
      @Parameters(index = "1", paramLabel = "VALUE") long value,
      @Mixin Link link)
      throws IOException {
    run(request, link, client -> client.set(request.key, value));
  }

  @Command(description = "Adds to a key's value, and prints the sum.")
  void add(
      @Mixin Request request,
      @Parameters(index = "1", paramLabel = "AMOUNT") long amount,
      @Option(
              names = "--times",
              paramLabel = "COUNT",
              defaultValue = "1",
              description = "How often.")
          long times,
      @Mixin Link link)
      throws IOException {
    link.require(times >= 1, "--times must be at least 1.");
    run(
        request,
        link,
        client -> {
          long sum = 0;
          for (long done = 0; done < times; done++) {
            sum = client.add(request.key, amount);
          }
          return sum;
        });
  }

  private void run(Request request, Link link, ToLongFunction<KeyValueClient> action)
      throws IOException {
    Duration timeout = link.timeout(request.seconds);
    InetSocketAddress address = link.address();
    String name = "client-" + ProcessHandle.current().pid();
    try (Device device = link.open();
        Domain domain = device.newDomain();
        KeyValueClient client = new KeyValueClient(domain, address, name, timeout)) {
      print(Long.toString(action.applyAsLong(client)));
    } catch (PindownException e) {
      if (e.reason() != Reason.TIMEOUT) {
        throw e;
      }
      throw new IOException(
          "The server at %s port %d did not answer within %d s."
              .formatted(address.getHostString(), address.getPort(), request.seconds),
          e);
    }
  }
}
