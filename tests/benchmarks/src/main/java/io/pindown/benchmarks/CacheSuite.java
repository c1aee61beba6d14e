package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Cost;
import io.pindown.benchmarks.Bench.Pair;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleSupplier;

/** Cache hits against UCX's registration cache. */
final class CacheSuite implements Suite {
  private static final int[] REGIONS = {1, 1024, 32_768};

  @Override
  public String name() {
    return "cache";
  }

  @Override
  public void run(Bench bench, Report report) {
    String home = System.getenv("UCX_HOME");
    Path ucx =
        bench.compile(
            "ucx_rcache.c",
            "-I" + home + "/include",
            "-L" + home + "/lib",
            "-Wl,-rpath," + home + "/lib",
            "-lucs");
    double heap = 0;
    for (int threads = 1; threads <= 2; threads++) {
      for (int regions : REGIONS) {
        heap = Math.max(heap, compare(bench, report, ucx, regions, false, threads));
      }
      heap = Math.max(heap, compare(bench, report, ucx, 1024, true, threads));
    }
    report.figure("heap per hit, the most of any row above", heap, "bytes");
    Cost escaping = bench.jmh(CacheBenchmark.class, "escapingHit", 1, Map.of());
    report.figure("hit whose handle escapes, 1,024 regions", escaping.nanos(), "ns");
    report.figure("its heap", escaping.heapBytes(), "bytes");
  }

  private static double compare(
      Bench bench, Report report, Path ucx, int regions, boolean mixed, int threads) {
    Map<String, String> layout =
        Map.of("regions", String.valueOf(regions), "mixed", String.valueOf(mixed));
    DoubleSupplier peer = () -> bench.peer(ucx, Map.of(), regions, mixed ? 1 : 0, threads);
    Pair best = bench.inTurns(peer, CacheBenchmark.class, "hit", threads, layout);
    String work =
        String.format(
            Locale.ROOT,
            "hit, %,d%s region%s, %s",
            regions,
            mixed ? " mixed" : "",
            regions == 1 ? "" : "s",
            threads == 1 ? "1 thread" : "2 threads");
    double limit = mixed ? 1.0 : threads == 1 ? 0.75 : 0.33;
    report.ratio(work, best.ours().nanos(), "UCX", best.theirs(), limit);
    return best.ours().heapBytes();
  }
}
