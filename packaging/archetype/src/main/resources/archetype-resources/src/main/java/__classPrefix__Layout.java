package ${package};

import static io.pindown.spi.model.Field.littleEndian;

import io.pindown.Access;
import io.pindown.spi.model.AccessBits;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.Field;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;

/** The data sheet: a table entry, and the one command that registers a region. */
final class ${classPrefix}Layout {
  /** 4 KiB, 2 MiB and 1 GiB. */
  static final long PAGE_SIZES = (1L << 12) | (1L << 21) | (1L << 30);

  /** A page's address, with bit 0 for "present". */
  static final EntryFormat ENTRY = new EntryFormat(ByteOrder.LITTLE_ENDIAN, 1);

  /** Local write, remote write and remote read. This adapter has no atomics. */
  static final AccessBits RIGHTS = new AccessBits(1, 2, 4, 0);

  static final int REGISTER = 0x01;

  static final Field OPCODE = littleEndian("opcode", 0, 1);
  static final Field ACCESS = littleEndian("access", 1, 1).bits(2, 0);
  static final Field PAGE_SHIFT = littleEndian("page shift", 2, 1).bits(5, 0);
  static final Field DOMAIN = littleEndian("domain", 4, 4).bits(23, 0);
  static final Field IOVA = littleEndian("IOVA", 8, 8);
  static final Field LENGTH = littleEndian("length", 16, 8);
  static final long ENTRIES = 24;

  private ${classPrefix}Layout() {}

  static MemorySegment register(int domain, EncodedTable table, Access access) {
    MemorySegment command = EncodedCommand.allocate(ENTRIES + table.entries().byteSize());
    OPCODE.set(command, REGISTER);
    ACCESS.set(command, RIGHTS.encode(access));
    PAGE_SHIFT.set(command, table.pageShift());
    DOMAIN.set(command, domain);
    IOVA.set(command, table.pages().iova());
    LENGTH.set(command, table.pages().length());
    command.asSlice(ENTRIES).copyFrom(table.entries());
    return command;
  }
}
