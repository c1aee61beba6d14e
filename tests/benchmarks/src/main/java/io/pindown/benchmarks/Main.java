package io.pindown.benchmarks;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Runs the suites that {@code bin/bench} is asked for. A missed limit is marked, not an error. */
public final class Main {
  private static final Map<String, Consumer<Bench>> SUITES = new TreeMap<>();

  static {
    SUITES.put("cache", CacheBenchmark::suite);
    SUITES.put("connections", ConnectionsBenchmark::suite);
    SUITES.put("datapath", DataPathBenchmark::suite);
    SUITES.put("efa", EfaSuite::suite);
    SUITES.put("fabric", FabricSuite::suite);
    SUITES.put("fork", ForkBenchmark::suite);
    SUITES.put("keys", KeysBenchmark::suite);
    SUITES.put("messaging", MessagingSuite::suite);
    SUITES.put("plan", PlanBenchmark::suite);
    SUITES.put("pool", PoolBenchmark::suite);
    SUITES.put("pool-scale", PoolScaleBenchmark::suite);
    SUITES.put("register", RegisterSuite::suite);
    SUITES.put("scale", ScaleBenchmark::suite);
    SUITES.put("spark", bench -> bench.script("spark"));
    SUITES.put("verbs", VerbsBenchmark::suite);
  }

  private Main() {}

  /** Takes {@code --quick}, {@code --rows REGEX} and the names of suites. */
  public static void main(String[] arguments) {
    List<String> chosen = new ArrayList<>();
    boolean quick = false;
    String rows = "";
    for (Iterator<String> words = List.of(arguments).iterator(); words.hasNext(); ) {
      String word = words.next();
      if (word.equals("--quick")) {
        quick = true;
      } else if (word.equals("--rows") && words.hasNext()) {
        rows = words.next();
      } else if (SUITES.containsKey(word)) {
        chosen.add(word);
      } else {
        System.err.println("Usage: bin/bench [--quick] [--rows REGEX] [SUITE...]");
        System.err.println("Suites: " + String.join(" ", SUITES.keySet()));
        System.exit(word.equals("--help") ? 0 : 2);
      }
    }
    Bench bench = new Bench(quick, Pattern.compile(rows, Pattern.CASE_INSENSITIVE));
    for (String name : chosen.isEmpty() ? SUITES.keySet() : chosen) {
      System.out.println("\n" + name);
      Objects.requireNonNull(SUITES.get(name)).accept(bench);
    }
  }
}
