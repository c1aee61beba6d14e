package io.pindown;

import io.pindown.PindownException.Reason;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;

/** Argument checks shared by the value types. */
final class Checks {
  private Checks() {}

  static PindownException invalid(String message) {
    return new PindownException(Reason.INVALID_ARGUMENT, message);
  }

  static Optional<String> name(String name) {
    if (name.isBlank()) {
      throw invalid("A name must not be blank.");
    }
    return Optional.of(name);
  }

  static long positive(String name, long value) {
    if (value <= 0) {
      throw invalid(name + " must be positive, but is " + value + ".");
    }
    return value;
  }

  static int within(String name, int value, int min, int max) {
    if (value < min || value > max) {
      throw invalid(name + " must be from " + min + " to " + max + ", but is " + value + ".");
    }
    return value;
  }

  static Duration notNegative(String name, Duration value) {
    if (value.isNegative()) {
      throw invalid(name + " must not be negative, but is " + value + ".");
    }
    return value;
  }

  /** Checks for at least one byte, the last of which is within 64 bits. */
  static void range(String what, long address, long length) {
    positive("The length of " + what, length);
    if (Long.compareUnsigned(address + length - 1, address) < 0) {
      throw invalid(
          "The range of %s, %d bytes at 0x%x, wraps past the end of the address space."
              .formatted(what, length, address));
    }
  }

  /** Checks the tag and version that open a byte form, and returns a reader past them. */
  static ByteBuffer byteForm(String what, byte[] bytes, byte tag, byte version) {
    if (bytes.length < 2 || bytes[0] != tag) {
      throw invalid(
          "These %d bytes are not %s: pass exactly what its toBytes() gave."
              .formatted(bytes.length, what));
    }
    if (bytes[1] != version) {
      throw invalid(
          "This is %s of format version %d, and this Pindown reads version %d: upgrade it."
              .formatted(what, bytes[1] & 0xff, version));
    }
    return ByteBuffer.wrap(bytes).position(2);
  }

  static byte[] greeting(byte[] greeting) {
    within("The length of a greeting", greeting.length, 0, Peer.MAX_GREETING);
    return greeting.clone();
  }
}
