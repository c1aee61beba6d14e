package io.pindown.benchmarks;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints results as they come, and keeps the ratios for the chart. */
final class Report {
  private final List<Row> rows = new ArrayList<>();
  private String suite = "";

  /** Pindown's time over a peer's for one piece of work, and the most that it should be. */
  record Row(String suite, String work, String peer, double ratio, double limit) {}

  void heading(String suite) {
    this.suite = suite;
    System.out.println("\n" + suite);
  }

  /** Reports a pair of times in nanoseconds. */
  void ratio(String work, double ours, String peer, double theirs, double limit) {
    double ratio = ours / theirs;
    rows.add(new Row(suite, work, peer, ratio, limit));
    print(
        "  %-46s %10s  %-12s %10s  ratio %6.3f  (at most %.2f)%s",
        work, time(ours), peer, time(theirs), ratio, limit, ratio <= limit ? "" : "  MISSED");
  }

  /** Reports a figure that has no peer. */
  void figure(String what, double value, String unit) {
    print("  %-46s %7.1f %s", what, value, unit);
  }

  List<Row> rows() {
    return List.copyOf(rows);
  }

  private static String time(double nanos) {
    if (nanos < 10_000) {
      return String.format(Locale.ROOT, "%.1f ns", nanos);
    }
    return nanos < 1e7
        ? String.format(Locale.ROOT, "%.1f us", nanos / 1e3)
        : String.format(Locale.ROOT, "%.1f ms", nanos / 1e6);
  }

  @SuppressWarnings("AnnotateFormatMethod") // the annotation is not on the class path
  private static void print(String format, Object... values) {
    System.out.println(String.format(Locale.ROOT, format, values));
  }
}
