package ${package};

import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.RegionTable;
import java.lang.foreign.MemorySegment;

/** The device. It sees only a command's bytes, so a wrong encoder moves wrong data or is refused. */
final class ${classPrefix}Emulator {
  final RegionTable regions;

  ${classPrefix}Emulator(long maxRegions) {
    regions = new RegionTable(maxRegions);
  }

  Keys register(MemorySegment command) {
    ${classPrefix}Layout.OPCODE.expect(command, ${classPrefix}Layout.REGISTER);
    long pageSize = 1L << ${classPrefix}Layout.PAGE_SHIFT.get(command);
    long iova = ${classPrefix}Layout.IOVA.get(command);
    long length = ${classPrefix}Layout.LENGTH.get(command);
    long count = MappedRegion.entryCount(iova, length, pageSize);
    MemorySegment entries = command.asSlice(${classPrefix}Layout.ENTRIES);
    if ((pageSize & ${classPrefix}Layout.PAGE_SIZES) == 0
        || entries.byteSize() != count * EntryFormat.BYTES) {
      throw EncodedCommand.malformed(
          "%d bytes of entries for %d pages of %d bytes", entries.byteSize(), count, pageSize);
    }
    return regions.add(
        new MappedRegion(
            (int) ${classPrefix}Layout.DOMAIN.get(command),
            ${classPrefix}Layout.RIGHTS.decode(${classPrefix}Layout.ACCESS.get(command)),
            iova,
            length,
            pageSize,
            ${classPrefix}Layout.ENTRY.decode(entries, pageSize)));
  }
}
