package io.pindown.benchmarks;

/**
 * One topic of {@code bin/bench}. To add one, write a class in this package whose name ends in
 * {@code Suite}, with a constructor that takes nothing: {@link Suites} finds it.
 */
interface Suite {
  /** Returns the word that selects it. */
  String name();

  /** Measures Pindown and its peers by turns, and reports each pair. */
  void run(Bench bench, Report report);
}
