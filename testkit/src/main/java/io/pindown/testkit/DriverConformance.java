package io.pindown.testkit;

import io.pindown.Pindown;
import io.pindown.testkit.runner.Conformance;
import io.pindown.testkit.runner.Note;
import io.pindown.testkit.runner.Result;
import io.pindown.testkit.runner.Rule;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * The conformance kit: one test for each rule of {@code docs/vendor/driver-rules.md}. A vendor
 * extends it and names a device. Tests for new rules may be added.
 *
 * <p>A driver declares what it supports in its {@link io.pindown.Capabilities}. For the rest the
 * kit asserts a clean refusal. A failure gives the rule, the seed and the smallest layout that
 * shows it. What was refused or not exercised is printed to standard output. The property {@code
 * pindown.kit.rules}, such as {@code 7,8}, runs only those rules.
 */
@Isolated("It watches the pinned memory of the whole process")
public abstract class DriverConformance {
  /** For subclasses. */
  protected DriverConformance() {}

  /** Returns the device to check, with options if wanted: {@code sim:NAME} for a driver's model. */
  protected abstract String device();

  /** Returns where the device is found; by default among the installed drivers. */
  protected Pindown pindown() {
    return Pindown.load();
  }

  /** Returns the seed of the layouts; by default the property {@code pindown.seed}, or else 1. */
  protected long seed() {
    return Long.getLong("pindown.seed", Conformance.DEFAULT_SEED);
  }

  @TestFactory
  final Stream<DynamicTest> rules() {
    String only = System.getProperty("pindown.kit.rules", "").strip();
    Stream<Rule> rules =
        only.isEmpty()
            ? Conformance.rules().stream()
            : Stream.of(only.split("[, ]+"))
                .map(number -> Conformance.rule(Integer.parseInt(number)));
    return rules.map(rule ->
        DynamicTest.dynamicTest(
            "Rule " + rule.number() + ": " + rule.title(), () -> check(rule.number())));
  }

  private void check(int rule) {
    Result result = Conformance.check(pindown(), device(), seed(), rule);
    switch (result.outcome()) {
      case PASSED, REFUSED -> {
        for (Note note : result.notes()) {
          System.out.printf("Rule %s on %s, %s: %s%n", rule, device(), note.kind(), note.text());
        }
      }
      case NOT_APPLICABLE -> Assumptions.abort("Rule " + rule + ": " + result.message());
      case FAILED -> throw new AssertionError(result.message(), result.cause().orElse(null));
    }
  }
}
