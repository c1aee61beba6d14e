package io.pindown.driver.mthca.internal.tavor;

import static io.pindown.spi.model.Field.bigEndian;

import io.pindown.TablePlan;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.Field;
import java.lang.foreign.MemorySegment;

/** What a driver hands to the chip to register a region. */
public sealed interface TavorCommand extends TablePlan.Command {
  /**
   * Opcode 0x11: the firmware writes entries into the MTT.
   *
   * @param inputModifier the number of entries, with the padding that makes it even
   * @param bytes the defined part of the mailbox
   */
  record WriteMtt(int inputModifier, MemorySegment bytes) implements TavorCommand {
    /** The most entries that a mailbox of 4096 bytes holds. */
    public static final int MAX_ENTRIES = 510;

    static final Field ADDRESS = bigEndian("MTT address", 0, 8);
    static final Field RESERVED = bigEndian("reserved", 8, 8);
    static final long ENTRIES = 16;

    /** Encodes the mailbox. */
    public static WriteMtt of(long address, MemorySegment entries) {
      int count = Math.toIntExact(entries.byteSize() / EntryFormat.BYTES);
      int padded = count + (count & 1);
      MemorySegment mailbox = EncodedCommand.allocate(ENTRIES + (long) padded * EntryFormat.BYTES);
      ADDRESS.set(mailbox, address);
      mailbox.asSlice(ENTRIES).copyFrom(entries);
      return new WriteMtt(padded, mailbox.asReadOnly());
    }
  }

  /**
   * The CPU stores entries into the MTT itself.
   *
   * @param address the address of the first
   * @param bytes the entries, with no header or padding
   */
  record StoreMtt(long address, MemorySegment bytes) implements TavorCommand {}

  /**
   * Opcode 0x0d: hands an MPT entry to the hardware, which makes its key work.
   *
   * @param inputModifier the MPT slot
   * @param bytes the entry
   */
  record Sw2HwMpt(int inputModifier, MemorySegment bytes) implements TavorCommand {}

  @Override
  default String name() {
    return switch (this) {
      case WriteMtt _ -> "WRITE_MTT";
      case StoreMtt _ -> "MTT store";
      case Sw2HwMpt _ -> "SW2HW_MPT";
    };
  }

  @Override
  default String summary() {
    return switch (this) {
      case WriteMtt(int count, MemorySegment mailbox) ->
          "opcode 0x11, input modifier %d, to 0x%x".formatted(count, WriteMtt.ADDRESS.get(mailbox));
      case StoreMtt(long address, MemorySegment entries) ->
          "%d entries, to 0x%x".formatted(entries.byteSize() / EntryFormat.BYTES, address);
      case Sw2HwMpt(int slot, var _) -> "opcode 0x0d, input modifier 0x%x".formatted(slot);
    };
  }
}
