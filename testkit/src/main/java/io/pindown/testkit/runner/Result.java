package io.pindown.testkit.runner;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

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
 * @param cause what a failed check threw
 */
public record Result(
    Rule rule,
    Outcome outcome,
    String message,
    Duration duration,
    List<Note> notes,
    Optional<Throwable> cause) {
  /** Copies the notes. */
  public Result {
    notes = List.copyOf(notes);
  }
}
