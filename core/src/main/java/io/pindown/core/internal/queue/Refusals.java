package io.pindown.core.internal.queue;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.spi.Sizes;
import io.pindown.spi.Work.Opcode;

/** Words the refusal of an operation that was never posted. */
final class Refusals {
  private Refusals() {}

  /** Returns "Cannot read 4 KiB: " followed by why. */
  static PindownException of(Reason reason, Opcode opcode, long length, String why) {
    return new PindownException(
        reason, "Cannot %s %s: %s".formatted(Operation.verb(opcode), Sizes.format(length), why));
  }

  static PindownException messageTooLarge(Opcode opcode, long length, long most) {
    String remedy =
        opcode == Opcode.SEND
            ? "Send slices, or use write."
            : "Raise maxMessageLength on both sides.";
    return of(
        Reason.TOO_LARGE,
        opcode,
        length,
        "the largest message is " + Sizes.format(most) + ". " + remedy);
  }

  static PindownException notWritable(Opcode opcode, Region local, long length) {
    return local.access().includes(Access.LOCAL_WRITE)
        ? of(
            Reason.READ_ONLY,
            opcode,
            length,
            "the target's segment is read-only. Use a writable one.")
        : of(
            Reason.ACCESS_DENIED,
            opcode,
            length,
            "the target has only " + local.access() + ". Register it with LOCAL_WRITE.");
  }

  static PindownException outOfBounds(
      Opcode opcode, String side, long offset, long length, long size) {
    String remedy =
        length == 0
            ? "For a message of no bytes, pass an empty list of regions."
            : "Choose a part inside it.";
    return new PindownException(
        Reason.OUT_OF_BOUNDS,
        "Cannot %s %d bytes at offset %d of a %s region of %d bytes. %s"
            .formatted(Operation.verb(opcode), length, offset, side, size, remedy));
  }
}
