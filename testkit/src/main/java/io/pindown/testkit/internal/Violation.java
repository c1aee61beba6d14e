package io.pindown.testkit.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/** A driver did what a rule forbids. The kit's assertions are its static methods. */
final class Violation extends AssertionError {
  private static final long serialVersionUID = 1L;

  Violation(String message) {
    super(message);
  }

  Violation(String message, Throwable cause) {
    super(message, cause);
  }

  @SuppressWarnings("AnnotateFormatMethod") // the annotation is not on the class path
  static void require(boolean condition, String format, Object... arguments) {
    if (!condition) {
      throw new Violation(format.formatted(arguments));
    }
  }

  static void requireSame(byte[] expected, byte[] actual, String what) {
    int at = Arrays.mismatch(expected, actual);
    if (at >= 0) {
      throw new Violation(
          "%s: byte %d of %d is 0x%02x and should be 0x%02x."
              .formatted(what, at, expected.length, actual[at], expected[at]));
    }
  }

  /** Requires a {@link PindownException} with one of these reasons, or any if none is given. */
  static void requireRefusal(String what, Runnable attempt, Reason... reasons) {
    try {
      attempt.run();
    } catch (PindownException e) {
      if (reasons.length > 0 && !List.of(reasons).contains(e.reason())) {
        throw new Violation(
            "%s must fail with %s, but: %s".formatted(what, List.of(reasons), describe(e)), e);
      }
      return;
    }
    throw new Violation(what + " must fail, but succeeded.");
  }

  /** Returns the result of an attempt, and says what was tried if it fails. */
  static <T> T requireSuccess(String what, Supplier<T> attempt) {
    try {
      return attempt.get();
    } catch (PindownException e) {
      throw new Violation(what + " failed: " + describe(e), e);
    }
  }

  static String describe(Throwable failure) {
    return switch (failure) {
      case Violation violation -> String.valueOf(violation.getMessage());
      case PindownException e -> e.reason() + ": " + e.getMessage();
      default -> failure.toString();
    };
  }
}
