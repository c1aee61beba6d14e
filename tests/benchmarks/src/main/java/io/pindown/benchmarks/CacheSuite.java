package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Cost;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.openjdk.jmh.runner.options.TimeValue;

/** Cache hits against UCX's registration cache. */
final class CacheSuite implements Suite {
  private static final int[] REGIONS = {1, 1024, 32_768};
  private static final int TURNS = 3;
  private static final TimeValue ROUND = TimeValue.milliseconds(100);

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
    Map<String, Double> heap = new TreeMap<>();
    for (int threads = 1; threads <= 2; threads++) {
      for (int regions : REGIONS) {
        compare(bench, report, ucx, new Load(regions, false, threads), heap);
      }
      compare(bench, report, ucx, new Load(1024, true, threads), heap);
    }
    heap.forEach((form, bytes) ->
        report.figure("heap per " + form + ", the most of any turn", bytes, "bytes"));
    Cost escaping = measure(bench, "escapingHit", new Load(1024, false, 1));
    report.figure("hit whose handle escapes, 1,024 regions", escaping.nanos(), "ns");
    report.figure("its heap", escaping.heapBytes(), "bytes");
  }

  /** Lets UCX and both forms of the hit take turns, and reports the best turn of each. */
  private static void compare(
      Bench bench, Report report, Path ucx, Load load, Map<String, Double> heap) {
    double theirs = Double.MAX_VALUE;
    double plain = Double.MAX_VALUE;
    double sliced = Double.MAX_VALUE;
    for (int turn = 0; turn < (bench.isQuick() ? 1 : TURNS); turn++) {
      theirs =
          Math.min(
              theirs, bench.peer(ucx, Map.of(), load.regions, load.mixed ? 1 : 0, load.threads));
      Cost hit = measure(bench, "hit", load);
      plain = Math.min(plain, hit.nanos());
      heap.merge("hit", hit.heapBytes(), Math::max);
      if (!load.mixed) {
        Cost slicedHit = measure(bench, "slicedHit", load);
        sliced = Math.min(sliced, slicedHit.nanos());
        heap.merge("sliced hit", slicedHit.heapBytes(), Math::max);
      }
    }
    report.ratio("hit, " + load, plain, "UCX", theirs, load.threads == 1 ? 0.75 : 0.33);
    if (!load.mixed) {
      report.ratio("sliced hit, " + load, sliced, "UCX", theirs, 1);
    }
  }

  private static Cost measure(Bench bench, String method, Load load) {
    return bench.jmh(
        CacheBenchmark.class,
        method,
        load.threads,
        Map.of("regions", String.valueOf(load.regions), "mixed", String.valueOf(load.mixed)),
        options -> options.forks(1).measurementTime(ROUND));
  }

  private record Load(int regions, boolean mixed, int threads) {
    @Override
    public String toString() {
      return String.format(
          Locale.ROOT,
          "%,d%s region%s, %s",
          regions,
          mixed ? " mixed" : "",
          regions == 1 ? "" : "s",
          threads == 1 ? "1 thread" : "2 threads");
    }
  }
}
