package io.pindown.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pindown.benchmarks.TcpPeer.Work;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * {@code fabric:tcp} between two processes, against C on the same libfabric and against JUCX. The
 * three pairs of processes take short turns, so that a slow spell of the machine hits all alike.
 * {@code PINDOWN_LIBFABRIC} chooses the library for C too.
 */
final class FabricSuite {
  private FabricSuite() {}

  static void suite(Bench bench) {
    String library = System.getenv().getOrDefault("PINDOWN_LIBFABRIC", "");
    Map<String, String> ucx =
        Map.of(
            "LD_LIBRARY_PATH", System.getenv("UCX_HOME") + "/lib",
            "UCX_TLS", "tcp",
            "UCX_NET_DEVICES", "lo",
            "UCX_ERROR_SIGNALS", "",
            "UCX_LOG_FILE", "stderr",
            "UCX_LOG_LEVEL", "error");
    List<String> program = List.of(Bench.compile("fabric_tcp.c", "-lfabric"));
    try (Processes c = new Processes(program, Map.of("LD_PRELOAD", library));
        Processes ours = new Processes(java(PindownTcpPeer.class), Map.of());
        Processes jucx = new Processes(java(JucxTcpPeer.class), ucx)) {
      List<Processes> all = List.of(ours, c, jucx);
      // The compiler sees every kind of work before any is timed.
      for (int turn = 0; turn < (bench.isQuick() ? 6 : 12); turn++) {
        for (Work work : Work.values()) {
          ours.time(work);
          jucx.time(work);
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
        bench.ratio(describe(work), Bench.median(nanos[0]), "C", Bench.median(nanos[1]), 1.15);
        bench.ratio(describe(work), Bench.median(nanos[0]), "JUCX", Bench.median(nanos[2]), 1);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String describe(Work work) {
    return switch (work) {
      case SMALL_READ -> "tcp: read 8 bytes";
      case ROUND_TRIP -> "tcp: send 64 bytes and get a reply";
      case LARGE_READS -> "tcp: read 1 MiB, 16 in flight";
    };
  }

  private static List<String> java(Class<?> main) {
    return List.of(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "--enable-native-access=ALL-UNNAMED",
        "-cp",
        System.getProperty("java.class.path"),
        main.getName());
  }

  /** A server and its client. The server spins, so it is stopped while it is not its turn. */
  private static final class Processes implements AutoCloseable {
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
      int count = work == Work.LARGE_READS ? 256 : 5_000;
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
