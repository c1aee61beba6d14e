package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Sizes;
import io.pindown.spi.Work.Opcode;

/** Words the refusal of an operation that was never posted. */
public final class Refusals {
  private Refusals() {}

  /** Returns "Cannot read 4 KiB: " followed by why. */
  public static PindownException of(Reason reason, Opcode opcode, long length, String why) {
    return new PindownException(
        reason, "Cannot %s %s: %s".formatted(Operation.verb(opcode), Sizes.format(length), why));
  }

  /** Refuses a send or an atomic operation that is too long. */
  public static PindownException messageTooLarge(Opcode opcode, long length, long most) {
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
}
