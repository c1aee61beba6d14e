package io.pindown.testkit.runner;

/** Ends a part of a check that the device has cleanly refused, or that cannot run here. */
final class Skip extends RuntimeException {
  private static final long serialVersionUID = 1L;

  final Note.Kind kind;

  Skip(Note.Kind kind, String why) {
    super(why);
    this.kind = kind;
  }
}
