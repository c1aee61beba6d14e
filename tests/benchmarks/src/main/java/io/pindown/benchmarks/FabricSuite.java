package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.benchmarks.TcpPeer.Work;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * {@code fabric:tcp} between two processes, against C on libfabric's tcp provider, JUCX, a bare
 * Java socket, and itself with TLS. The pairs of processes take short turns, so that a slow spell
 * of the machine hits all alike.
 */
final class FabricSuite {
  private FabricSuite() {}

  static void suite(Bench bench) {
    List<String> program = List.of(Bench.compile("fabric_tcp.c", "-lfabric"));
    try (Processes c = new Processes(program, Map.of());
        Processes ours = new Processes(java(PindownTcpPeer.class), Map.of());
        Processes jucx = new Processes(java(JucxTcpPeer.class), ucx());
        Processes bare = new Processes(java(SocketTcpPeer.class), Map.of());
        Processes tls = new Processes(java(PindownTcpPeer.class, tlsOptions()), Map.of())) {
      List<Processes> all = List.of(ours, c, jucx, bare, tls);
      // The compiler sees every kind of work before any is timed.
      for (int turn = 0; turn < (bench.isQuick() ? 10 : 30); turn++) {
        for (Work work : Work.values()) {
          for (Processes each : List.of(ours, jucx, bare, tls)) {
            each.time(work);
          }
        }
      }
      for (Work work : Work.values()) {
        if (!bench.wants(describe(work))) {
          continue;
        }
        double[][] nanos = new double[all.size()][bench.isQuick() ? 9 : 41];
        for (int turn = 0; turn < nanos[0].length; turn++) {
          for (int i = 0; i < all.size(); i++) {
            nanos[i][turn] = all.get(i).time(work);
          }
        }
        double[] medians = Arrays.stream(nanos).mapToDouble(Bench::median).toArray();
        boolean large = work == Work.LARGE_READS;
        bench.ratio(describe(work), medians[0], "C", medians[1], large ? 1 : 0.9);
        bench.ratio(describe(work), medians[0], "JUCX", medians[2], large ? Double.NaN : 0.8);
        bench.ratio(describe(work), medians[0], "bare socket", medians[3], Double.NaN);
        bench.ratio(describe(work) + ", TLS", medians[4], "without", medians[0], Double.NaN);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the environment in which UCX uses TCP on loopback. */
  static Map<String, String> ucx() {
    return Map.of(
        "LD_LIBRARY_PATH", System.getenv("UCX_HOME") + "/lib",
        "UCX_TLS", "tcp",
        "UCX_NET_DEVICES", "lo",
        "UCX_ERROR_SIGNALS", "",
        "UCX_LOG_FILE", "stderr",
        "UCX_LOG_LEVEL", "error");
  }

  private static String describe(Work work) {
    return switch (work) {
      case SMALL_READ -> "tcp: read 8 bytes";
      case ROUND_TRIP -> "tcp: send 64 bytes and get a reply";
      case LARGE_READS -> "tcp: read 1 MiB, 16 in flight";
    };
  }

  static List<String> java(Class<?> main, String... options) {
    List<String> command =
        new ArrayList<>(List.of(tool("java"), "--enable-native-access=ALL-UNNAMED"));
    command.addAll(List.of(options));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    return command;
  }

  /** Makes a certificate, and returns the options with which a JVM shows it and trusts it. */
  private static String[] tlsOptions() throws IOException {
    Path store = Bench.folder("peers").resolve("loopback.p12");
    Files.deleteIfExists(store);
    List<String> keytool = new ArrayList<>(List.of(tool("keytool"), "-keystore", store.toString()));
    keytool.addAll(List.of("-storepass", "benchmark", "-genkeypair", "-keyalg", "EC"));
    keytool.addAll(List.of("-dname", "CN=loopback", "-ext", "SAN=dns:localhost"));
    Bench.output(keytool);
    return Stream.of("keyStore", "trustStore")
        .map("-Djavax.net.ssl."::concat)
        .flatMap(name -> Stream.of(name + "=" + store, name + "Password=benchmark"))
        .toArray(String[]::new);
  }

  private static String tool(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name).toString();
  }

  /** A server and its client. The server spins, so it is stopped while it is not its turn. */
  static final class Processes implements AutoCloseable {
    private final Process server;
    private final Process client;

    Processes(List<String> command, Map<String, String> environment) throws IOException {
      server = start(command, environment);
      try {
        List<String> withAddress = new ArrayList<>(command);
        withAddress.add(line(server));
        client = start(withAddress, environment);
        time(Work.SMALL_READ);
      } catch (IOException | RuntimeException e) {
        server.destroyForcibly();
        throw e;
      }
    }

    double time(Work work) throws IOException {
      signal("CONT");
      int count = work == Work.LARGE_READS ? 64 : 3_000;
      client.outputWriter(UTF_8).append(work + " " + count + "\n").flush();
      double nanos = Double.parseDouble(line(client));
      signal("STOP");
      return nanos;
    }

    private void signal(String name) {
      Bench.output(List.of("sh", "-c", "kill -" + name + " " + server.pid()));
    }

    private static Process start(List<String> command, Map<String, String> environment)
        throws IOException {
      ProcessBuilder builder =
          new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
      builder.environment().putAll(environment);
      Process process = builder.start();
      // A stopped process would outlive an interrupted run.
      Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
      return process;
    }

    private static String line(Process process) throws IOException {
      BufferedReader output = process.inputReader(UTF_8);
      String line = output.readLine();
      if (line == null) {
        throw new IOException("A peer has ended early.");
      }
      return line;
    }

    @Override
    public void close() {
      client.destroyForcibly();
      server.destroyForcibly();
    }
  }
}
