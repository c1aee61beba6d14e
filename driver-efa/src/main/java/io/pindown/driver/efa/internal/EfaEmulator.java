package io.pindown.driver.efa.internal;

import static io.pindown.spi.model.EncodedCommand.malformed;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.RegionTable;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/** The device. It reads an admin command, and fetches the page list from host memory. */
final class EfaEmulator {
  private final Capabilities limits;
  final RegionTable regions;

  EfaEmulator(Capabilities limits) {
    this.limits = limits;
    regions = new RegionTable(limits.maxRegions());
  }

  /**
   * Runs a command and returns its completion. Where a device sets a status, this throws the cause.
   *
   * @param memory the host's buffers by bus address, which last only as long as the command
   */
  MemorySegment execute(MemorySegment command, Map<Long, MemorySegment> memory) {
    if (command.byteSize() != AdminLayout.COMMAND_BYTES) {
      throw malformed("it has " + command.byteSize() + " bytes, not 64");
    }
    MemorySegment completion = EncodedCommand.allocate(AdminLayout.COMPLETION_BYTES);
    switch ((int) AdminLayout.OPCODE.get(command)) {
      case AdminLayout.REG_MR -> {
        Keys keys = regions.add(region(command, memory));
        AdminLayout.LKEY.set(completion, keys.local());
        AdminLayout.RKEY.set(completion, keys.remote());
      }
      case AdminLayout.DEREG_MR -> regions.remove(AdminLayout.DEREG_LKEY.get(command));
      default -> throw malformed("there is no opcode " + AdminLayout.OPCODE.get(command));
    }
    return completion;
  }

  private MappedRegion region(MemorySegment command, Map<Long, MemorySegment> memory) {
    AdminLayout.ALWAYS_CLEAR.forEach(field -> field.expect(command, 0));
    Access access = AdminLayout.RIGHTS.decode(AdminLayout.PERMISSIONS.get(command));
    long pageSize = 1L << AdminLayout.PAGE_SHIFT.get(command);
    if (!limits.access().includes(access) || (pageSize & limits.pageSizeMask()) == 0) {
      throw malformed("the device has no %s in pages of 0x%x", access, pageSize);
    }
    long iova = AdminLayout.IOVA.get(command);
    long length = AdminLayout.LENGTH.get(command);
    long count = MappedRegion.entryCount(iova, length, pageSize);
    AdminLayout.PAGE_COUNT.expect(command, count);
    if (count > EncodedTable.MAX_ENTRIES) {
      throw malformed("%d pages are more than the device holds", count);
    }
    MemorySegment entries = fetch(command, count * EntryFormat.BYTES, memory);
    int domain = (int) AdminLayout.PD.get(command);
    return new MappedRegion(
        domain, access, iova, length, pageSize, PageList.ENTRY.decode(entries, pageSize));
  }

  private static MemorySegment fetch(
      MemorySegment command, long bytes, Map<Long, MemorySegment> memory) {
    MemorySegment field = command.asSlice(AdminLayout.PAGE_LIST, AdminLayout.PAGE_LIST_BYTES);
    if (AdminLayout.BUFFER_VALID.get(command) == 0) {
      AdminLayout.INDIRECT.expect(command, 0);
      if (bytes > field.byteSize()) {
        throw malformed("an inline list has at most 4 entries");
      }
      expectZero(field.asSlice(bytes), "the unused inline entries");
      return field.asSlice(0, bytes);
    }
    expectZero(field.asSlice(BufferInfo.BYTES), "the bytes after the buffer info");
    BufferInfo info = BufferInfo.decode(field);
    return AdminLayout.INDIRECT.get(command) == 0
        ? read(memory, info, bytes)
        : followChunks(info, bytes, memory);
  }

  /** The page count bounds this walk, so a chain that loops cannot hang it. */
  private static MemorySegment followChunks(
      BufferInfo head, long bytes, Map<Long, MemorySegment> memory) {
    MemorySegment entries = EncodedCommand.allocate(bytes);
    BufferInfo link = head;
    for (long done = 0; done < bytes; ) {
      long length = PageList.chunkLength(Math.ceilDiv(bytes - done, PageList.PIECE_BYTES));
      MemorySegment chunk = read(memory, link, length);
      long pointerBytes = length - BufferInfo.BYTES;
      for (long offset = 0; offset < pointerBytes; offset += PageList.POINTER.byteSize()) {
        long size = Math.min(PageList.PIECE_BYTES, bytes - done);
        BufferInfo piece = new BufferInfo(size, chunk.get(PageList.POINTER, offset));
        entries.asSlice(done).copyFrom(read(memory, piece, size));
        done += size;
      }
      link = BufferInfo.decode(chunk.asSlice(pointerBytes));
    }
    if (link.length() != 0 || link.address() != 0) {
      throw malformed("the last chunk links to another");
    }
    return entries;
  }

  private static MemorySegment read(Map<Long, MemorySegment> memory, BufferInfo info, long length) {
    if (info.length() != length) {
      throw malformed(
          "the buffer at 0x%x must have length %d, not %d", info.address(), length, info.length());
    }
    MemorySegment buffer = memory.get(info.address());
    if (buffer == null || buffer.byteSize() < length) {
      throw malformed("the host has no %d bytes at 0x%x", length, info.address());
    }
    return buffer.asSlice(0, length);
  }

  private static void expectZero(MemorySegment bytes, String what) {
    for (long i = 0; i < bytes.byteSize(); i++) {
      if (bytes.get(JAVA_BYTE, i) != 0) {
        throw malformed("%s are not zero", what);
      }
    }
  }
}
