package io.pindown.testkit.internal;

/** Ends a part because the device has cleanly refused what it declares that it lacks. */
final class Unsupported extends RuntimeException {
  private static final long serialVersionUID = 1L;

  Unsupported(String what) {
    super(what, null, false, false);
  }
}
