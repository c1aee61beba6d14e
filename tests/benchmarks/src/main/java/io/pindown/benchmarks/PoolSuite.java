package io.pindown.benchmarks;

import io.pindown.benchmarks.Bench.Cost;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The pool against the faster of Netty's two pooled direct allocators. */
final class PoolSuite implements Suite {
  /**
   * Short rounds would otherwise measure the page faults of a heap that is still growing. The
   * maximum is generous because Netty gives up its thread-local caches in a heap of 512 MiB or
   * less.
   */
  private static final List<String> HEAP =
      List.of("-Xms256m", "-Xmn128m", "-Xmx2g", "-XX:+AlwaysPreTouch");

  /** Netty at its best: its own threads, Unsafe, and no leak detection or access checks. */
  private static final List<String> NETTY =
      List.of(
          "-Djmh.executor=CUSTOM",
          "-Djmh.executor.class=" + PoolBenchmark.NettyThreads.class.getName(),
          "-Dio.netty.noUnsafe=false",
          "-Dio.netty.jfr.enabled=false",
          "-Dio.netty.leakDetection.level=disabled",
          "-Dio.netty.buffer.checkAccessible=false",
          "-Dio.netty.buffer.checkBounds=false");

  @Override
  public String name() {
    return "pool";
  }

  @Override
  public void run(Bench bench, Report report) {
    Cost single = compare(bench, report, "", "8 KiB, 1 thread", 1);
    compare(bench, report, "", "8 KiB, 2 threads", 2);
    compare(bench, report, "Burst", "8 KiB, " + PoolBenchmark.BURST + " at once, 2 threads", 2);
    report.figure("heap per buffer", single.heapBytes(), "bytes");
  }

  private static Cost compare(
      Bench bench, Report report, String variant, String work, int threads) {
    double adaptive = netty(bench, variant, threads, "adaptive");
    Cost ours = measure(bench, "pindown" + variant, threads, Map.of(), List.of());
    double pooled = netty(bench, variant, threads, "pooled");
    report.ratio("allocate, close " + work, ours.nanos(), "Netty", Math.min(adaptive, pooled), 1.0);
    report.figure("  Netty's adaptive allocator", adaptive, "ns");
    report.figure("  Netty's pooled allocator", pooled, "ns");
    return ours;
  }

  private static double netty(Bench bench, String variant, int threads, String kind) {
    return measure(bench, "netty" + variant, threads, Map.of("kind", kind), NETTY).nanos();
  }

  private static Cost measure(
      Bench bench, String method, int threads, Map<String, String> parameters, List<String> flags) {
    String[] all = Stream.concat(HEAP.stream(), flags.stream()).toArray(String[]::new);
    return bench.jmh(
        PoolBenchmark.class, method, threads, parameters, options -> options.jvmArgsAppend(all));
  }
}
