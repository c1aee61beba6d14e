package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Pair;
import io.pindown.ffi.internal.os.Memlock;
import java.nio.file.Path;
import java.util.Map;

/** The fork guard against libibverbs' tracking, and a fork with and without it. */
final class ForkSuite implements Suite {
  @Override
  public String name() {
    return "fork";
  }

  @Override
  public void run(Bench bench, Report report) {
    Path verbs = bench.compile("verbs_fork.c", "-libverbs");
    Pair best =
        bench.inTurns(() -> bench.peer(verbs, Map.of()), ForkBenchmark.class, "guard", 1, Map.of());
    double ours = best.ours().nanos();
    report.ratio("protect and release 64 KiB", ours, "libibverbs", best.theirs(), 1.1);
    double inJvm = time(bench, "hugePagesSafe", Map.of());
    report.ratio("the same, RDMAV_HUGEPAGES_SAFE=1 in a JVM", ours, "libibverbs", inJvm, 0.02);
    double inC = bench.peer(verbs, Map.of("RDMAV_HUGEPAGES_SAFE", "1"));
    report.ratio("the same, with it in a small C program", ours, "libibverbs", inC, 0.02);

    if (Memlock.current().headroom() < 2 * ForkBenchmark.REGISTERED) {
      System.out.println("  fork is not measured: it needs root or a memlock limit of 2 GiB");
      return;
    }
    String library = bench.compile("fork_and_wait.c", "-shared", "-fPIC").toString();
    for (String protection : new String[] {"off", "always"}) {
      double nanos = time(bench, "fork", Map.of("protection", protection, "library", library));
      report.figure("fork and wait, 1 GiB registered, fork=" + protection, nanos / 1e6, "ms");
    }
  }

  private static double time(Bench bench, String method, Map<String, String> parameters) {
    return bench.jmh(ForkBenchmark.class, method, 1, parameters).nanos();
  }
}
