package io.pindown.driver.mthca.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.mthca.internal.tavor.Geometry;
import io.pindown.driver.mthca.internal.tavor.TavorCommand;
import io.pindown.driver.mthca.internal.tavor.TavorCommand.StoreMtt;
import io.pindown.driver.mthca.internal.tavor.TavorCommand.WriteMtt;
import io.pindown.driver.mthca.internal.tavor.TavorModel;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** An InfiniHost as Linux drives it. */
final class MthcaModel extends TavorModel {
  private static final int SOFTWARE_OWNS = 0xf;

  // Cards report their own values for these two.
  private static final int RESERVED_SEGMENTS = 16;
  private static final long HOST_MTT_BASE = 0x400_0000L;

  /** Who writes the MTT. */
  enum Write {
    /** The firmware, on WRITE_MTT. */
    COMMAND,
    /** The CPU. */
    DIRECT
  }

  private final Variant variant;
  private final Write write;

  private MthcaModel(Geometry geometry, Variant variant, Write write) {
    super(geometry);
    this.variant = variant;
    this.write = write;
  }

  static MthcaModel of(DeviceOptions options) {
    Variant variant = options.choice("variant", Variant.TAVOR);
    boolean memFree = variant.memFree();
    Write write = options.choice("write", memFree ? Write.DIRECT : Write.COMMAND);
    if (memFree && write == Write.COMMAND) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT,
          "Option 'write=command' needs variant=tavor: the CPU writes a mem-free card's table.");
    }
    long maxRegions =
        options.number("maxRegions", (1 << 17) - Geometry.RESERVED_SLOTS, 1, Geometry.MOST_REGIONS);
    // Tavor reserves the low 6 bits of an MTT address, so its segments have 64 bytes or more.
    int entriesPerSegment =
        Geometry.powerOfTwo(options, "entriesPerSegment", 8, memFree ? 2 : 8, 32);
    Geometry geometry =
        new Geometry(
            (int) maxRegions,
            memFree ? HOST_MTT_BASE : Geometry.CARD_MTT_BASE,
            Geometry.segments(options),
            RESERVED_SEGMENTS,
            entriesPerSegment,
            memFree);
    return new MthcaModel(geometry, variant, write);
  }

  @Override
  protected int mptStatus() {
    return SOFTWARE_OWNS;
  }

  /** One generation counter serves the whole table. Every deregistration advances it. */
  @Override
  protected int index(int slot, int uses, int frees) {
    return variant.hardwareIndex(slot + frees * geometry().mptEntries(), geometry().mptEntries());
  }

  @Override
  protected int key(int index) {
    return variant.key(index);
  }

  /** Linux gathers one host page of entries at a time, less a mailbox's header if it needs one. */
  @Override
  protected List<TavorCommand> writeTable(EncodedTable table, long address) {
    boolean direct = write == Write.DIRECT;
    long batch = table.pages().hostPageSize() / EntryFormat.BYTES - (direct ? 0 : 2);
    List<TavorCommand> commands = new ArrayList<>();
    for (long first = 0; first < table.entryCount(); ) {
      long most = direct ? batch : Math.min(WriteMtt.MAX_ENTRIES, batch - first % batch);
      MemorySegment entries = table.entries(first, most);
      long target = address + first * EntryFormat.BYTES;
      commands.add(direct ? new StoreMtt(target, entries) : WriteMtt.of(target, entries));
      first += most;
    }
    return commands;
  }
}
