package io.pindown.benchmarks;

import java.util.Map;

/** One work queue with 1,000 connections against one with 10, on the simulator. */
final class ConnectionsSuite implements Suite {
  @Override
  public String name() {
    return "connections";
  }

  @Override
  public void run(Bench bench, Report report) {
    compare(bench, report, "read", "64-byte read");
    compare(bench, report, "request", "message to a shared receive");
  }

  private static void compare(Bench bench, Report report, String method, String work) {
    double few = Double.MAX_VALUE;
    double many = Double.MAX_VALUE;
    for (int turn = 0; turn < (bench.isQuick() ? 1 : 2); turn++) {
      few = Math.min(few, time(bench, method, 10));
      many = Math.min(many, time(bench, method, 1000));
    }
    report.ratio(work + ", 1,000 connections", many, "10 of them", few, 2);
  }

  private static double time(Bench bench, String method, int connections) {
    Map<String, String> parameters = Map.of("connections", String.valueOf(connections));
    return bench.jmh(ConnectionsBenchmark.class, method, 1, parameters).nanos();
  }
}
