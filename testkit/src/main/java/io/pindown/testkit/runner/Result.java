package io.pindown.testkit.runner;

import java.time.Duration;
import java.util.List;

/**
 * What one rule's check found.
 *
 * @param rule the rule
 * @param outcome the verdict
 * @param message for a failure, several lines with the rule, the seed and the smallest layout;
 *     otherwise the texts of the notes in one line, or nothing
 * @param duration how long the check took
 * @param notes where the adapter falls short, what it refused and what was not exercised, in that
 *     order. A failure has none.
 */
public record Result(
    Rule rule, Outcome outcome, String message, Duration duration, List<Note> notes) {
  /** Copies the notes. */
  public Result {
    notes = List.copyOf(notes);
  }

  /** Creates a result with no notes. */
  public Result(Rule rule, Outcome outcome, String message, Duration duration) {
    this(rule, outcome, message, duration, List.of());
  }
}
