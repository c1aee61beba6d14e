package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Cost;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Planning and encoding a table against a plain C loop, and how that grows with the pages. */
final class PlanSuite implements Suite {
  private static final int GIB_OF_PAGES = 1 << 18;

  @Override
  public String name() {
    return "plan";
  }

  @Override
  public void run(Bench bench, Report report) {
    Path loop = bench.compile("plan_table.c");
    for (String driver : List.of("mthca", "mt23108", "ehca", "mlx5", "efa")) {
      double theirs = bench.peer(loop, Map.of(), driver, GIB_OF_PAGES);
      Cost ours = measure(bench, "entries", driver, GIB_OF_PAGES);
      report.ratio(
          "plan 1 GiB of scattered pages, " + driver, ours.nanos(), "gcc -O2", theirs, 1.5);
      report.figure("its heap beyond the table", ours.heapBytes() - 8.0 * GIB_OF_PAGES, "bytes");
    }
    Cost mailboxes = measure(bench, "commands", "mthca", GIB_OF_PAGES);
    report.figure("plan 1 GiB with all mailboxes, mthca", mailboxes.nanos() / 1e3, "us");
    growth(bench, report, loop);
  }

  /** The step to 10 GiB leaves a cache of 32 MiB, which slows the C loop as well. */
  private static void growth(Bench bench, Report report, Path loop) {
    int pages = GIB_OF_PAGES / 10;
    Cost ours = measure(bench, "entries", "efa", pages);
    double theirs = bench.peer(loop, Map.of(), "efa", pages);
    for (String step : List.of("0.1 to 1 GiB", "1 to 10 GiB", "10 to 100 GiB")) {
      pages *= 10;
      Cost larger = measure(bench, "entries", "efa", pages);
      double theirLarger = bench.peer(loop, Map.of(), "efa", pages);
      report.ratio("plan, from " + step, larger.nanos(), "12 x before", 12 * ours.nanos(), 1);
      report.figure("its time grows", larger.nanos() / ours.nanos(), "times");
      report.figure("that of gcc -O2", theirLarger / theirs, "times");
      report.figure("its heap", larger.heapBytes() / ours.heapBytes(), "times");
      ours = larger;
      theirs = theirLarger;
    }
  }

  /**
   * It warms up until the heap has grown, since the C loop's buffer takes no page faults either.
   */
  private static Cost measure(Bench bench, String method, String driver, int pages) {
    return bench.jmh(
        PlanBenchmark.class,
        method,
        1,
        Map.of("driver", driver, "pages", String.valueOf(pages)),
        options -> options.warmupIterations(10).jvmArgsAppend("-Xmx2g"));
  }
}
