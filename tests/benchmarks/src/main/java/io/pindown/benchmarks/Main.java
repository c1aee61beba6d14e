package io.pindown.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** Runs the suites that {@code bin/bench} is asked for. A missed limit is marked, not an error. */
public final class Main {
  private Main() {}

  /** Takes {@code --quick}, {@code --chart FILE} and the names of suites. */
  public static void main(String[] arguments) throws IOException {
    Path module = Path.of(System.getProperty("pindown.bench.module"));
    List<Suite> suites = Suites.find(module);
    List<Suite> chosen = new ArrayList<>();
    boolean quick = false;
    Path chart = null;
    for (Iterator<String> words = List.of(arguments).iterator(); words.hasNext(); ) {
      String word = words.next();
      if (word.equals("--quick")) {
        quick = true;
      } else if (word.equals("--chart") && words.hasNext()) {
        chart = Path.of(words.next());
      } else if (!chosen.addAll(
          suites.stream().filter(suite -> suite.name().equals(word)).toList())) {
        System.err.println("Usage: bin/bench [--quick] [--chart FILE.svg] [SUITE...]");
        System.err.println(
            "Suites: " + String.join(" ", suites.stream().map(Suite::name).toList()));
        System.exit(word.equals("--help") ? 0 : 2);
      }
    }
    Bench bench = new Bench(module, quick);
    Report report = new Report();
    for (Suite suite : chosen.isEmpty() ? suites : chosen) {
      report.heading(suite.name());
      suite.run(bench, report);
    }
    if (chart != null) {
      Files.writeString(chart, Chart.svg(report.rows()));
    }
  }
}
