package io.pindown.spi.model;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import java.lang.foreign.MemorySegment;

/**
 * One command or buffer of a plan.
 *
 * @param name the adapter's name for it
 * @param summary its parameters in a few words
 * @param bytes its bytes, of which this keeps a read-only view
 */
public record EncodedCommand(String name, String summary, MemorySegment bytes)
    implements TablePlan.Command {
  /** Makes the bytes read-only. */
  public EncodedCommand {
    bytes = bytes.asReadOnly();
  }

  /** Returns zeroed heap memory to write a command into. */
  public static MemorySegment allocate(long byteCount) {
    return MemorySegment.ofArray(new byte[Math.toIntExact(byteCount)]);
  }

  /**
   * Returns an emulator's {@code DEVICE_ERROR} for a command. The format gives why, as a clause.
   */
  @SuppressWarnings("AnnotateFormatMethod") // the annotation is not on the class path
  public static PindownException malformed(String format, Object... arguments) {
    return new PindownException(
        Reason.DEVICE_ERROR, "Malformed command: " + format.formatted(arguments) + ".");
  }
}
