package io.pindown.benchmarks;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * Measures rows, Java through JMH and C through {@code rounds.h}, and prints their ratios.
 *
 * @param quick whether precision is traded for time
 * @param rows selects the rows by name
 */
record Bench(boolean quick, Pattern rows) {
  static final double NO_LIMIT = Double.NaN;
  private static final TimeValue ROUND = TimeValue.milliseconds(200);

  /** What one operation costs one thread: the median time, and the bytes of heap or NaN. */
  record Cost(double nanos, double heapBytes) {}

  /** What Pindown is compared with, and the most that the ratio should be. */
  record Peer(String name, double limit, Callable<Cost> side) {}

  /** A benchmark method, which runs in a new JVM each time. */
  record Jmh(Options options) implements Callable<Cost> {
    Jmh param(String name, Object value) {
      return with(copy -> copy.param(name, value.toString()));
    }

    Jmh threads(int threads) {
      return with(copy -> copy.threads(threads));
    }

    Jmh jvm(String flags) {
      return with(copy -> copy.jvmArgsAppend(flags.split(" ")));
    }

    Jmh with(UnaryOperator<ChainedOptionsBuilder> change) {
      return new Jmh(change.apply(new OptionsBuilder().parent(options)).build());
    }

    @Override
    public Cost call() throws RunnerException {
      RunResult result = new Runner(options).runSingle();
      Result<?> heap = result.getSecondaryResults().get("gc.alloc.rate.norm");
      double nanos = result.getPrimaryResult().getStatistics().getPercentile(50);
      return new Cost(nanos, heap == null ? Double.NaN : heap.getScore());
    }
  }

  boolean wants(String work) {
    return rows.matcher(work).find();
  }

  /**
   * Lets Pindown and its peers take turns, and prints the best turn of each. Other tenants of a
   * shared machine slow either side for seconds at a time.
   */
  void row(String work, Callable<Cost> ours, Peer... peers) throws Exception {
    if (!wants(work)) {
      return;
    }
    Cost best = new Cost(Double.MAX_VALUE, 0);
    Map<Peer, Double> theirs = new LinkedHashMap<>();
    for (int turn = 0; turn < (quick ? 1 : 3); turn++) {
      for (Peer peer : peers) {
        theirs.merge(peer, peer.side.call().nanos, Math::min);
      }
      Cost now = ours.call();
      best = now.nanos < best.nanos ? now : best;
    }
    double nanos = best.nanos;
    if (peers.length == 0) {
      System.out.printf("  %-52s %10s%n", work, time(nanos));
    }
    theirs.forEach((peer, time) -> ratio(work, nanos, peer.name, time, peer.limit));
    if (!Double.isNaN(best.heapBytes)) {
      figure("  heap", best.heapBytes, "bytes");
    }
  }

  /** Prints a pair of times in nanoseconds, for a suite that takes its own turns. */
  void ratio(String work, double ours, String peer, double theirs, double limit) {
    System.out.printf("  %-52s %10s  %-14s %10s", work, time(ours), peer, time(theirs));
    String bound = Double.isNaN(limit) ? "" : "  (at most " + limit + ")";
    String verdict = ours / theirs > limit ? "  MISSED" : "";
    System.out.printf(Locale.ROOT, "  ratio %6.3f%s%s%n", ours / theirs, bound, verdict);
  }

  /** Prints a figure that has no peer. */
  void figure(String what, double value, String unit) {
    System.out.printf(Locale.ROOT, "  %-52s %7.1f %s%n", what, value, unit);
  }

  /** Returns a benchmark method as one side of a row. */
  Jmh jmh(Class<?> type, String method) {
    return new Jmh(
        new OptionsBuilder()
            .include(Pattern.quote(type.getName() + "." + method) + "$")
            .mode(Mode.AverageTime)
            .timeUnit(TimeUnit.NANOSECONDS)
            .forks(1)
            .warmupIterations(quick ? 5 : 10)
            .warmupTime(ROUND)
            .measurementIterations(quick ? 3 : 5)
            .measurementTime(ROUND)
            .addProfiler(GCProfiler.class)
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT)
            .build());
  }

  /** Returns an operation as one side of a row. It is prepared in JMH's new JVM. */
  Jmh jmh(Prepared.Fixture fixture) throws IOException {
    return jmh(Prepared.class, "run").param("fixture", Prepared.encode(fixture));
  }

  /** Returns a C program as one side of a row. {@code NAME=VALUE} before it sets a variable. */
  Callable<Cost> c(Object... command) {
    var rounds = List.of("BENCH_ROUNDS=" + (quick ? 3 : 5), "BENCH_MILLIS=" + ROUND.getTime());
    return () -> {
      String times = Programs.output("env", rounds, List.of(command));
      return new Cost(median(times.lines().mapToDouble(Double::parseDouble).toArray()), Double.NaN);
    };
  }

  static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }

  /** Returns the bytes of the heap that are reachable. */
  static long usedHeap() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  /** Refuses a run that did not do its work. */
  static void require(boolean done, String what) {
    if (!done) {
      throw new IllegalStateException("The benchmark did not see " + what + ".");
    }
  }

  private static String time(double nanos) {
    int unit = nanos < 1e4 ? 0 : nanos < 1e7 ? 1 : 2;
    return String.format(Locale.ROOT, "%.1f %cs", nanos / Math.pow(1000, unit), "num".charAt(unit));
  }
}
