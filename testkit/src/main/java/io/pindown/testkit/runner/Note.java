package io.pindown.testkit.runner;

/**
 * A detail of a rule's check that its outcome does not show.
 *
 * @param kind what sort of thing
 * @param text one line for people, with no capital letter or full stop of its own
 */
public record Note(Kind kind, String text) {
  /** The sorts of note, the most important first. Constants may be added. */
  public enum Kind {
    /** The adapter cannot keep part of the rule, and its driver declares that. */
    SHORTFALL,
    /** The device lacks something, and refused it cleanly. */
    REFUSED,
    /** A part of the check could not run on this device or machine. */
    NOT_EXERCISED
  }
}
