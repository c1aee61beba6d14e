package io.pindown.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Runs the suites that {@code bin/bench} is asked for. A missed limit is marked, not an error. */
public final class Main {
  private interface Suite {
    void run(Bench bench) throws Throwable;
  }

  private static final Map<String, Suite> SUITES = new TreeMap<>();

  static {
    SUITES.put("cache", CacheBenchmark::suite);
    SUITES.put("connections", ConnectionsSuite::suite);
    SUITES.put("datapath", DataPathBenchmark::onVerbs);
    SUITES.put("efa", DataPathBenchmark::onEfa);
    SUITES.put("fabric", TcpSuites::fabric);
    SUITES.put("fork", MemorySuites::fork);
    SUITES.put("keys", KeysBenchmark::suite);
    SUITES.put("messaging", TcpSuites::messaging);
    SUITES.put("plan", MemorySuites::plan);
    SUITES.put("pool", PoolBenchmark::suite);
    SUITES.put("pool-scale", PoolScaleSuite::suite);
    SUITES.put("register", MemorySuites::register);
    SUITES.put("scale", ScaleSuite::suite);
    SUITES.put("spark", bench -> System.out.print(Programs.script("spark", bench.quick())));
    SUITES.put("verbs", MemorySuites::verbs);
  }

  private Main() {}

  /** Takes {@code --quick}, {@code --rows REGEX} and the names of suites. */
  public static void main(String[] arguments) throws Throwable {
    List<String> words = new ArrayList<>(List.of(arguments));
    boolean quick = words.removeIf("--quick"::equals);
    int at = words.indexOf("--rows");
    String rows = at >= 0 && at + 1 < words.size() ? words.remove(at + 1) : "";
    if (!rows.isEmpty()) {
      words.remove(at);
    }
    if (!SUITES.keySet().containsAll(words)) {
      System.err.println("Usage: bin/bench [--quick] [--rows REGEX] [SUITE...]");
      System.err.println("Suites: " + String.join(" ", SUITES.keySet()));
      System.exit(words.contains("--help") ? 0 : 2);
    }
    Bench bench = new Bench(quick, Pattern.compile(rows, Pattern.CASE_INSENSITIVE));
    for (String name : words.isEmpty() ? SUITES.keySet() : words) {
      System.out.println("\n" + name);
      Objects.requireNonNull(SUITES.get(name)).run(bench);
    }
  }
}
