package io.pindown.driver.mlx5.internal;

import static io.pindown.spi.model.Field.bigEndian;

import io.pindown.Access;
import io.pindown.spi.model.AccessBits;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.Field;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;

/** The data sheet: the MTT entry, the key context and CREATE_MKEY, all big-endian. */
final class Mlx5Layout {
  /** An entry with both the read and the write bit. They are set even in a read-only region. */
  static final EntryFormat ENTRY = new EntryFormat(ByteOrder.BIG_ENDIAN, 3);

  /** An entry in CREATE_MKEY on a device that cannot page. */
  static final EntryFormat BARE_ENTRY = new EntryFormat(ByteOrder.BIG_ENDIAN, 0);

  /** The unit of all list sizes: two entries. */
  static final int OCTWORD = 16;

  // The list of a UMR work request is padded to 64 bytes.
  static final int UMR_ALIGNMENT = 64;
  static final int UMR_MAX_ENTRIES = ((1 << 20) - UMR_ALIGNMENT) / EntryFormat.BYTES;

  // The key context
  static final int CONTEXT_BYTES = 64;
  static final int MODE_MTT = 1;
  static final AccessBits RIGHTS = new AccessBits(1 << 11, 1 << 13, 1 << 12, 1 << 14);
  static final Field FLAGS = bigEndian("flags", 0, 4);
  static final Field FREE = bigEndian("free", 0, 4).bits(30, 30);
  static final Field UMR_ENABLE = bigEndian("UMR enable", 0, 4).bits(15, 15);
  static final Field LOCAL_READ = bigEndian("local read", 0, 4).bits(10, 10);
  static final Field MODE = bigEndian("access mode", 0, 4).bits(9, 8);
  static final Field PD = bigEndian("PD", 12, 4).bits(23, 0);
  static final Field IOVA = bigEndian("start address", 16, 8);
  static final Field LENGTH = bigEndian("length", 24, 8);
  static final Field OCTWORDS = bigEndian("octword count", 52, 4);
  static final Field PAGE_SHIFT = bigEndian("page shift", 56, 4).bits(5, 0);

  // CREATE_MKEY
  static final int CREATE_MKEY = 0x200;
  static final Field OPCODE = bigEndian("opcode", 0, 2);
  static final long CONTEXT = 16;
  static final Field ACTUAL_OCTWORDS = bigEndian("actual octword count", 96, 4);
  static final long LIST = 272;

  private Mlx5Layout() {}

  /** Returns the size of a list that is padded with zeros to a multiple of some bytes. */
  static long padded(long bytes, int alignment) {
    return Math.ceilDiv(bytes, alignment) * alignment;
  }

  /** Returns the context of a working key, with room for a list of this many bytes. */
  static MemorySegment context(int domain, EncodedTable table, Access access, long listBytes) {
    MemorySegment context = EncodedCommand.allocate(CONTEXT_BYTES);
    FLAGS.set(context, RIGHTS.encode(access));
    LOCAL_READ.set(context, 1);
    MODE.set(context, MODE_MTT);
    PD.set(context, domain);
    IOVA.set(context, table.pages().iova());
    LENGTH.set(context, table.pages().length());
    OCTWORDS.set(context, listBytes / OCTWORD);
    PAGE_SHIFT.set(context, table.pageShift());
    return context;
  }

  /** Returns the context of a key that opens nothing until UMR work requests have filled it. */
  static MemorySegment freeContext(long listBytes) {
    MemorySegment context = EncodedCommand.allocate(CONTEXT_BYTES);
    FREE.set(context, 1);
    UMR_ENABLE.set(context, 1);
    MODE.set(context, MODE_MTT);
    OCTWORDS.set(context, listBytes / OCTWORD);
    return context;
  }

  static MemorySegment createMkey(MemorySegment context, MemorySegment entries) {
    long listBytes = padded(entries.byteSize(), OCTWORD);
    MemorySegment command = EncodedCommand.allocate(LIST + listBytes);
    OPCODE.set(command, CREATE_MKEY);
    command.asSlice(CONTEXT).copyFrom(context);
    ACTUAL_OCTWORDS.set(command, listBytes / OCTWORD);
    command.asSlice(LIST).copyFrom(entries);
    return command;
  }

  static MemorySegment umrList(MemorySegment entries) {
    return EncodedCommand.allocate(padded(entries.byteSize(), UMR_ALIGNMENT)).copyFrom(entries);
  }
}
