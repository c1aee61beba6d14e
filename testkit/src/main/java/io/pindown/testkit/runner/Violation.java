package io.pindown.testkit.runner;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A driver did what a rule forbids. The kit's assertions are its static methods. */
final class Violation extends AssertionError {
  private static final long serialVersionUID = 1L;

  Violation(String message, @Nullable Throwable cause) {
    super(message, cause);
  }

  @SuppressWarnings("AnnotateFormatMethod") // the annotation is not on the class path
  static void require(boolean condition, String format, Object... arguments) {
    if (!condition) {
      throw new Violation(format.formatted(arguments), null);
    }
  }

  static void requireEqual(Object expected, Object actual, String what) {
    require(expected.equals(actual), "%s is %s, and should be %s.", what, actual, expected);
  }

  static void requireSame(Region expected, Region actual, String what) {
    requireSame(expected.segment(), actual.segment(), what);
  }

  static void requireSame(MemorySegment expected, MemorySegment actual, String what) {
    long at = expected.mismatch(actual);
    if (at >= 0) {
      requireEqual(expected.byteSize(), actual.byteSize(), what + ": its length");
      String place = "%s: byte %d of %d".formatted(what, at, expected.byteSize());
      requireEqual(hex(expected, at), hex(actual, at), place);
    }
  }

  private static String hex(MemorySegment bytes, long at) {
    return "0x%02x".formatted(bytes.get(JAVA_BYTE, at));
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
    throw new Violation(what + " must fail, but succeeded.", null);
  }

  /** Says what was tried, if the attempt fails. */
  static void requireSuccess(String what, Runnable attempt) {
    try {
      attempt.run();
    } catch (PindownException e) {
      throw failed(what, e);
    }
  }

  static Violation failed(String what, Throwable cause) {
    return new Violation(what + " failed: " + describe(cause), cause);
  }

  static String describe(Throwable failure) {
    return switch (failure) {
      case Violation violation -> String.valueOf(violation.getMessage());
      case PindownException e -> e.reason() + ": " + e.getMessage();
      default -> failure.toString();
    };
  }
}
