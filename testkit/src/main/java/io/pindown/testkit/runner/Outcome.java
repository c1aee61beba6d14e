package io.pindown.testkit.runner;

/** The verdict of one rule's check. */
public enum Outcome {
  /** It keeps the rule, as far as that was checked: see {@link Result#notes()}. */
  PASSED,
  /** It declares that it lacks what the rule is about, and refuses that cleanly. */
  REFUSED,
  /** The rule cannot be seen from outside on this device or system. */
  NOT_APPLICABLE,
  /** It breaks the rule. */
  FAILED
}
