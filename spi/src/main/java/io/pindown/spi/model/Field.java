package io.pindown.spi.model;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.lang.foreign.MemorySegment;

/**
 * An unsigned field of a command, as a data sheet gives it: a word at an offset, which need not be
 * aligned, or some bits of one. A value that does not fit is refused, never cut short. Immutable.
 */
public final class Field {
  private final String name;
  private final long offset;
  private final int bytes;
  private final boolean bigEndian;
  private final int lowBit;
  private final long max;

  private Field(String name, long offset, int bytes, boolean bigEndian, int highBit, int lowBit) {
    if (offset < 0
        || bytes > Long.BYTES
        || lowBit < 0
        || highBit < lowBit
        || highBit >= 8 * bytes) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Field '%s' cannot be bits %d to %d of %d bytes at offset %d."
              .formatted(name, highBit, lowBit, bytes, offset));
    }
    this.name = name;
    this.offset = offset;
    this.bytes = bytes;
    this.bigEndian = bigEndian;
    this.lowBit = lowBit;
    this.max = -1L >>> (Long.SIZE - 1 - (highBit - lowBit));
  }

  /** Returns a big-endian word of 1 to 8 bytes. */
  public static Field bigEndian(String name, long offset, int bytes) {
    return new Field(name, offset, bytes, true, 8 * bytes - 1, 0);
  }

  /** Returns a little-endian word of 1 to 8 bytes. */
  public static Field littleEndian(String name, long offset, int bytes) {
    return new Field(name, offset, bytes, false, 8 * bytes - 1, 0);
  }

  /** Returns some bits of the word, both ends included. Bit 0 is the least significant. */
  public Field bits(int high, int low) {
    return new Field(name, offset, bytes, bigEndian, high, low);
  }

  /** Reads the field. */
  public long get(MemorySegment command) {
    return (word(command) >>> lowBit) & max;
  }

  /**
   * Writes the field, and leaves the word's other bits.
   *
   * @throws PindownException {@code TOO_LARGE} if the value does not fit
   */
  public void set(MemorySegment command, long value) {
    if ((value & ~max) != 0) {
      throw new PindownException(
          Reason.TOO_LARGE, "Field '%s' holds at most 0x%x, not 0x%x.".formatted(name, max, value));
    }
    long word = (word(command) & ~(max << lowBit)) | (value << lowBit);
    for (int i = 0; i < bytes; i++) {
      command.set(JAVA_BYTE, position(i), (byte) (word >>> (8 * i)));
    }
  }

  /**
   * Checks a field whose value an emulator knows beforehand, such as an opcode or reserved bits.
   *
   * @throws PindownException {@code DEVICE_ERROR} if it has another
   */
  public void expect(MemorySegment command, long value) {
    if (get(command) != value) {
      throw EncodedCommand.malformed("field '%s' is 0x%x, not 0x%x", name, get(command), value);
    }
  }

  private long word(MemorySegment command) {
    if (offset + bytes > command.byteSize()) {
      throw EncodedCommand.malformed(
          "its %d bytes end before field '%s' does", command.byteSize(), name);
    }
    long word = 0;
    for (int i = 0; i < bytes; i++) {
      word |= (command.get(JAVA_BYTE, position(i)) & 0xffL) << (8 * i);
    }
    return word;
  }

  private long position(int significance) {
    return offset + (bigEndian ? bytes - 1 - significance : significance);
  }

  @Override
  public String toString() {
    return name;
  }
}
