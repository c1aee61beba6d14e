package io.pindown.driver.ehca.internal;

import static io.pindown.spi.model.Field.bigEndian;

import io.pindown.Access;
import io.pindown.spi.model.AccessBits;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.Field;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.List;

/** The hypervisor calls. The bytes of one are its registers r3 to r9, each big-endian. */
final class Hcall {
  static final int BYTES = 7 * Long.BYTES;

  static final int H_ALLOC_RESOURCE = 0x160;
  static final int H_FREE_RESOURCE = 0x164;
  static final int H_REGISTER_RPAGES = 0x1ac;

  /** A list entry: a physical address in the byte order of POWER, with no flags. */
  static final EntryFormat ENTRY = new EntryFormat(ByteOrder.BIG_ENDIAN, 0);

  static final int ENTRIES_PER_CALL = 512;
  static final int MEMORY_REGION = 5;
  static final AccessBits RIGHTS = new AccessBits(0x80_0000, 0x40_0000, 0x20_0000, 0x10_0000);

  // Both are made up. Really the firmware chooses the handle, and the kernel the list's address.
  static final long ADAPTER_HANDLE = 0x1000_0000_0000_0001L;
  static final long LIST_ADDRESS = 0x7_f000_0000L;

  static final Field OPCODE = register(3, "opcode");
  static final Field ADAPTER = register(4, "adapter handle");

  // H_ALLOC_RESOURCE
  static final Field RESOURCE_TYPE = register(5, "resource type");
  static final Field IOVA = register(6, "IOVA");
  static final Field LENGTH = register(7, "length");
  static final Field ACCESS_SIZE_CODE = register(8, "page size code").bits(63, 56);
  static final Field ACCESS_RIGHTS = register(8, "rights").bits(55, 32);
  static final Field BELOW_ACCESS = register(8, "below the access word").bits(31, 0);
  static final Field PD = register(9, "PD").bits(30, 0);
  static final Field ABOVE_PD = register(9, "above the PD").bits(63, 31);

  // H_REGISTER_RPAGES
  static final Field SIZE_CODE = register(5, "page size code").bits(63, 8);
  static final Field REGION = register(6, "MR handle");
  static final Field PAGE_OR_LIST = register(7, "page or list address");
  static final Field COUNT = register(8, "count");
  static final List<Field> CLEAR_IN_REGISTER =
      List.of(register(5, "below the page size code").bits(7, 0), register(9, "unused"));

  // H_FREE_RESOURCE
  static final Field FREED_REGION = register(5, "MR handle");

  private Hcall() {}

  static MemorySegment allocate(int domain, EncodedTable table, Access access) {
    MemorySegment call = of(H_ALLOC_RESOURCE);
    RESOURCE_TYPE.set(call, MEMORY_REGION);
    IOVA.set(call, table.pages().iova());
    LENGTH.set(call, table.pages().length());
    ACCESS_SIZE_CODE.set(call, PageRule.code(table.pageShift()));
    ACCESS_RIGHTS.set(call, RIGHTS.encode(access));
    PD.set(call, domain);
    return call;
  }

  /** Registers a batch of entries: a single one by value, more by the address of their list. */
  static MemorySegment registerPages(long region, EncodedTable table, MemorySegment batch) {
    long count = batch.byteSize() / EntryFormat.BYTES;
    MemorySegment call = of(H_REGISTER_RPAGES);
    SIZE_CODE.set(call, PageRule.code(table.pageShift()));
    REGION.set(call, region);
    PAGE_OR_LIST.set(call, count == 1 ? ENTRY.address(batch, 0) : LIST_ADDRESS);
    COUNT.set(call, count);
    return call;
  }

  static MemorySegment free(long region) {
    MemorySegment call = of(H_FREE_RESOURCE);
    FREED_REGION.set(call, region);
    return call;
  }

  private static MemorySegment of(int opcode) {
    MemorySegment call = EncodedCommand.allocate(BYTES);
    OPCODE.set(call, opcode);
    ADAPTER.set(call, ADAPTER_HANDLE);
    return call;
  }

  private static Field register(int number, String meaning) {
    return bigEndian("r" + number + ", " + meaning, (number - 3L) * Long.BYTES, Long.BYTES);
  }
}
