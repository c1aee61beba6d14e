package io.pindown.testkit.runner;

import io.pindown.Pindown;
import io.pindown.testkit.internal.Rules;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Runs the conformance kit without JUnit. */
public final class Conformance {
  /** The seed of a run that names none. */
  public static final long DEFAULT_SEED = 1;

  private Conformance() {}

  /** Returns the rules in order. */
  public static List<Rule> rules() {
    return Rules.all();
  }

  /**
   * Checks every rule on a device, which may have options, and reports the start of each.
   *
   * @throws io.pindown.PindownException if the device does not open, or the machine's memlock limit
   *     is too small for the kit
   */
  public static List<Result> run(
      Pindown pindown, String device, long seed, Consumer<Rule> onStart) {
    pindown.open(device).close();
    List<Result> results = new ArrayList<>();
    for (Rule rule : rules()) {
      onStart.accept(rule);
      results.add(Rules.check(pindown, device, seed, rule.number()));
    }
    return List.copyOf(results);
  }
}
