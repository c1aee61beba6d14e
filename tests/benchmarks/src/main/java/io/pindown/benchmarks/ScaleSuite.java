package io.pindown.benchmarks;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;

/**
 * Whether one operation pays for unrelated ones: its cost among 5,000 other endpoints, caches,
 * domains and calls under way, over its cost among 500. The two crowds take turns and never exist
 * together, or a search of the whole process would cost the same in both.
 */
final class ScaleSuite implements Suite {
  private static final int FEW = 500;
  private static final int MANY = 5000;
  private static final double LIMIT = 2;

  @Override
  public String name() {
    return "scale";
  }

  @Override
  public void run(Bench bench, Report report) {
    Map<String, ToLongFunction<Crowd>> operations = new LinkedHashMap<>();
    operations.put("register and close", Crowd::timeRegister);
    operations.put("a cache's miss", Crowd::timeMiss);
    operations.put("an eviction at the cache's bound", Crowd::timeEvictionAtBound);
    operations.put("an eviction at the domain's budget", Crowd::timeEvictionAtBudget);
    operations.put("an eviction for another domain's key", Crowd::timeEvictionForKey);
    operations.put("an arena's close under a transfer", Crowd::timeArenaClose);
    operations.put("a domain's close", Crowd::timeDomainClose);

    Map<String, Long> few = new LinkedHashMap<>();
    Map<String, Long> many = new LinkedHashMap<>();
    int samples = bench.isQuick() ? 2000 : 5000;
    // The best turn of each side counts. The small crowd has the last, when the JVM is warmest.
    for (int turn = 0; turn < (bench.isQuick() ? 2 : 5); turn++) {
      measure(MANY, operations, samples, many);
      measure(FEW, operations, samples, few);
    }
    many.forEach((work, nanos) ->
        report.ratio(
            work + ", 5,000",
            (double) nanos,
            "among 500",
            (double) Objects.requireNonNull(few.get(work)),
            LIMIT));
  }

  private static void measure(
      int size,
      Map<String, ToLongFunction<Crowd>> operations,
      int samples,
      Map<String, Long> best) {
    try (Crowd crowd = new Crowd(size)) {
      operations.forEach((work, operation) -> {
        long[] nanos = new long[samples];
        Arrays.setAll(nanos, _ -> operation.applyAsLong(crowd));
        Arrays.sort(nanos);
        best.merge(work, nanos[samples / 2], Math::min);
        crowd.dropIdleEntries();
      });
    }
  }
}
