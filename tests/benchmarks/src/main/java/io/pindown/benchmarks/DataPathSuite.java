package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Cost;
import io.pindown.benchmarks.Bench.Pair;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** What a read costs through Pindown, beside C, on a libibverbs that completes at once. */
final class DataPathSuite implements Suite {
  private static final double QUEUE_LIMIT = 4;
  private static final double ENDPOINT_LIMIT = 40;

  @Override
  public String name() {
    return "datapath";
  }

  @Override
  public void run(Bench bench, Report report) {
    try {
      Path sysfs = Files.createTempDirectory("pindown-sysfs");
      try {
        Path device = sysfs.resolve("class/infiniband").resolve(DataPathBenchmark.DEVICE);
        Files.createDirectories(device.resolve("fake"));
        // It passes for a ConnectX, whose provider Pindown knows never to block.
        Path driver = Files.createDirectories(device.resolve("device")).resolve("driver");
        Files.createSymbolicLink(driver, Path.of("mlx5_core"));
        compare(bench, report, sysfs, driver);
      } finally {
        bench.output(List.of("rm", "-r", sysfs.toString()), Map.of());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void compare(Bench bench, Report report, Path sysfs, Path driver)
      throws IOException {
    String root = "-DSYSFS_ROOT=\"" + sysfs + "\"";
    String library =
        bench
            .compile("instant_verbs.c", "-shared", "-fPIC", "-Wl,-soname,libibverbs.so.1", root)
            .toString();
    Path peer = bench.compile("verbs_read.c", library);
    Map<String, String> environment = Map.of("LD_PRELOAD", library);
    Map<String, String> parameters = Map.of("library", library);
    for (int inFlight : new int[] {1, DataPathBenchmark.IN_FLIGHT}) {
      String method = inFlight == 1 ? "One" : "Many";
      String work = "64-byte read, " + inFlight + " in flight";
      Pair queue =
          bench.inTurns(
              () -> bench.peer(peer, environment, inFlight, "plain"),
              DataPathBenchmark.class,
              "queue" + method,
              1,
              parameters);
      report.ratio("WorkQueue, " + work, queue.ours().nanos(), "C", queue.theirs(), QUEUE_LIMIT);
      report.figure("  heap", queue.ours().heapBytes(), "bytes");
      Cost endpoint = bench.jmh(DataPathBenchmark.class, "endpoint" + method, 1, parameters);
      report.ratio("Endpoint, " + work, endpoint.nanos(), "C", queue.theirs(), ENDPOINT_LIMIT);
      report.figure("  heap", endpoint.heapBytes(), "bytes");
    }
    report.figure(
        "C that chains its posts, 32 in flight",
        bench.peer(peer, environment, DataPathBenchmark.IN_FLIGHT, "chained"),
        "ns");
    Files.delete(driver);
    report.figure(
        "WorkQueue, 1 in flight, provider that may block",
        bench.jmh(DataPathBenchmark.class, "queueOne", 1, parameters).nanos(),
        "ns");
  }
}
