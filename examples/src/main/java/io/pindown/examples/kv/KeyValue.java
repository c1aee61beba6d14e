package io.pindown.examples.kv;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.examples.Console;
import java.io.IOException;
import java.util.function.ToLongFunction;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of the key-value server and its client. */
@Command(
    name = "bin/example kv",
    description = "Keeps a number for each key, which clients change by RDMA atomics.")
public final class KeyValue extends Console {
  @Command(description = "Serves until it is stopped.")
  void serve() throws IOException {
    try (Device opened = open();
        KeyValueServer server = new KeyValueServer(opened, address(), this::print)) {
      print(
          "Serving from " + opened.name() + " on " + host + " port " + server.address().getPort());
      server.serve();
    }
  }

  @Command(description = "Prints a key's value.")
  void get(@Parameters(paramLabel = "KEY") String key) throws IOException {
    run(1, client -> client.get(key));
  }

  @Command(description = "Sets a key's value, and prints the old one.")
  void set(@Parameters(paramLabel = "KEY") String key, @Parameters(paramLabel = "N") long value)
      throws IOException {
    run(1, client -> client.set(key, value));
  }

  @Command(description = "Adds to a key's value, and prints the sum.")
  void add(
      @Parameters(paramLabel = "KEY") String key,
      @Parameters(paramLabel = "N") long amount,
      @Option(names = "--times", paramLabel = "COUNT", defaultValue = "1") long times)
      throws IOException {
    require(times >= 1, "--times must be at least 1.");
    run(times, client -> client.add(key, amount));
  }

  private void run(long times, ToLongFunction<KeyValueClient> action) throws IOException {
    String name = "client-" + ProcessHandle.current().pid();
    try (Device opened = open();
        Domain domain = opened.newDomain();
        KeyValueClient client = new KeyValueClient(domain, address(), name, timeout())) {
      long result = 0;
      for (long done = 0; done < times; done++) {
        result = action.applyAsLong(client);
      }
      print(Long.toString(result));
    } catch (PindownException e) {
      if (e.reason() != Reason.TIMEOUT) {
        throw e;
      }
      String server = "The server at " + host + " port " + port;
      throw new IOException(server + " did not answer within " + seconds + " s.", e);
    }
  }
}
