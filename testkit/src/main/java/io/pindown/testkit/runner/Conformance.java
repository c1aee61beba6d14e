package io.pindown.testkit.runner;

import io.pindown.Pindown;
import io.pindown.testkit.internal.Rules;
import io.pindown.testkit.internal.Trial;
import java.util.ArrayList;
import java.util.List;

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
   * Checks every rule on a device, which may have options.
   *
   * @throws io.pindown.PindownException if the device does not open, or the machine's memlock limit
   *     is too small for the kit
   */
  public static List<Result> run(Pindown pindown, String device, long seed, Listener listener) {
    pindown.open(device).close();
    List<Result> results = new ArrayList<>();
    for (Rule rule : rules()) {
      listener.started(rule);
      results.add(Trial.run(pindown, device, seed, rule.number()));
      listener.finished(results.getLast());
    }
    return List.copyOf(results);
  }

  /** Is told of progress, on the thread that runs the kit. */
  public interface Listener {
    /** A rule's check begins. */
    default void started(Rule rule) {}

    /** A rule's check has ended. */
    default void finished(Result result) {}
  }
}
