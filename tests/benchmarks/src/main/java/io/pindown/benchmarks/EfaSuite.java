package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Jmh;
import io.pindown.benchmarks.Bench.Peer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Unordered reads on the EFA stand-in when it completes at once, against {@code efa_read.c}. */
final class EfaSuite {
  private EfaSuite() {}

  static void suite(Bench bench) {
    String program = Bench.compile("efa_read.c", "-libverbs", "-lefa");
    Path peers = Path.of(program).resolveSibling("");
    Path standIn = peers.resolve("../../../../bin/fake-efa");
    String java = javaOn(standIn, peers.resolve("java-on-efa"));
    for (int inFlight : new int[] {1, DataPathBenchmark.IN_FLIGHT}) {
      Jmh ours = bench.jmh(DataPathBenchmark.class, inFlight == 1 ? "queueOne" : "queueMany");
      bench.row(
          "unordered 64-byte read, " + inFlight + " in flight",
          new Jmh(ours.options().jvm(java)),
          new Peer("C", 3, bench.c(standIn, "--delay", 0, program, inFlight)));
    }
  }

  /** Writes a script that JMH can start in place of the JVM, and returns its name. */
  private static String javaOn(Path standIn, Path script) {
    String java = ProcessHandle.current().info().command().orElseThrow();
    try {
      Files.writeString(
          script, "#!/bin/sh\nexec '%s' --delay 0 '%s' \"$@\"\n".formatted(standIn, java));
      script.toFile().setExecutable(true);
      return script.toString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
