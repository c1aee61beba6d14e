package io.pindown.driver.mt23108.internal;

import io.pindown.PageMap;
import io.pindown.TablePlan;
import io.pindown.driver.mthca.internal.tavor.Geometry;
import io.pindown.driver.mthca.internal.tavor.TavorCommand;
import io.pindown.driver.mthca.internal.tavor.TavorCommand.WriteMtt;
import io.pindown.driver.mthca.internal.tavor.TavorModel;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.PinSegment;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** A Tavor as the Windows stack drove it. */
final class Mt23108Model extends TavorModel {
  private static final int ENTRIES_PER_COMMAND = 64;
  private static final int ENTRIES_PER_SEGMENT = 8;
  private static final int RESERVED_SEGMENTS = 1;
  private static final int PREFIX_MASK = 0xffff;

  private final Architecture architecture;

  private Mt23108Model(Geometry geometry, Architecture architecture) {
    super(geometry);
    this.architecture = architecture;
  }

  static Mt23108Model of(DeviceOptions options) {
    int segments = Geometry.segments(options);
    long maxRegions =
        options.number(
            "maxRegions",
            Math.min(segments / 2, (1 << 19) - Geometry.RESERVED_SLOTS),
            1,
            Math.min(segments - RESERVED_SEGMENTS, Geometry.MOST_REGIONS));
    return new Mt23108Model(
        new Geometry(
            (int) maxRegions,
            Geometry.CARD_MTT_BASE,
            segments,
            RESERVED_SEGMENTS,
            ENTRIES_PER_SEGMENT,
            /* memFree= */ false),
        options.choice("arch", Architecture.X64));
  }

  @Override
  protected int mptStatus() {
    return 0;
  }

  /** Each slot has a key prefix of its own, which is advanced before each use. */
  @Override
  protected int index(int slot, int uses, int frees) {
    return (uses & PREFIX_MASK) * geometry().mptEntries() + slot;
  }

  @Override
  protected int key(int index) {
    return index;
  }

  /** One segment is set aside for every possible region. */
  @Override
  protected long surplusSegments() {
    return (long) geometry().segments() - RESERVED_SEGMENTS - geometry().maxRegions();
  }

  @Override
  protected List<TablePlan.Command> pin(PageMap pages) {
    List<TablePlan.Command> pins = new ArrayList<>();
    for (PinSegment mdl : mdls(pages)) {
      String summary =
          "%d bytes at 0x%x, %d pages"
              .formatted(mdl.length(), mdl.address(), mdl.pageCount(pages.hostPageSize()));
      pins.add(new EncodedCommand("MDL", summary, EncodedCommand.allocate(0)));
    }
    return pins;
  }

  @Override
  protected List<TavorCommand> writeTable(EncodedTable table, long address) {
    return writeTable(join(table, mdls(table.pages())), address);
  }

  static List<TavorCommand> writeTable(MemorySegment entries, long address) {
    long step = (long) ENTRIES_PER_COMMAND * EntryFormat.BYTES;
    List<TavorCommand> commands = new ArrayList<>();
    for (long offset = 0; offset < entries.byteSize(); offset += step) {
      long bytes = Math.min(step, entries.byteSize() - offset);
      commands.add(WriteMtt.of(address + offset, entries.asSlice(offset, bytes)));
    }
    return commands;
  }

  /**
   * Joins the MDLs' page lists end to end, and takes as many entries as the buffer spans. The chip
   * gets this list, so a cut inside a page would show as wrong bytes.
   */
  static MemorySegment join(EncodedTable table, List<PinSegment> mdls) {
    MemorySegment joined = EncodedCommand.allocate(table.entries().byteSize());
    long firstPage = table.pages().address() >>> table.pageShift();
    long taken = 0;
    for (PinSegment mdl : mdls) {
      long count = Math.min(mdl.pageCount(table.pageSize()), table.entryCount() - taken);
      MemorySegment list = table.entries((mdl.address() >>> table.pageShift()) - firstPage, count);
      joined.asSlice(taken * EntryFormat.BYTES).copyFrom(list);
      taken += count;
    }
    return joined;
  }

  private List<PinSegment> mdls(PageMap pages) {
    return architecture.segments(pages.address(), pages.length(), pages.hostPageSize());
  }
}
