package io.pindown.benchmarks;

/** One topic of {@code bin/bench}. {@link Main} lists them. */
interface Suite {
  /** Returns the word that selects it. */
  String name();

  /** Measures Pindown and its peers by turns, and reports each pair. */
  void run(Bench bench, Report report);
}
