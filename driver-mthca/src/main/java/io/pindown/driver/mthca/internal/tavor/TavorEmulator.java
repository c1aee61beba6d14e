package io.pindown.driver.mthca.internal.tavor;

import static io.pindown.spi.model.EncodedCommand.malformed;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.pindown.driver.mthca.internal.tavor.TavorCommand.StoreMtt;
import io.pindown.driver.mthca.internal.tavor.TavorCommand.Sw2HwMpt;
import io.pindown.driver.mthca.internal.tavor.TavorCommand.WriteMtt;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.RegionTable;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.LongStream;

/**
 * The chip. Its state comes only from commands. It reads its one shared MTT at every access, so
 * that two regions given the same segments really corrupt each other.
 */
public final class TavorEmulator {
  private static final long LEAST_HOST_PAGE = 4096;
  private static final int CHUNK_ENTRIES = 512;

  private record Owned(long key, long firstEntry, long entries) {}

  private final Geometry geometry;
  private final IntUnaryOperator keyOfIndex;

  /** Most of its 64 MiB is never written, so it is kept in chunks. */
  private final Map<Long, long[]> mtt = new HashMap<>();

  private final Map<Integer, Owned> mpt = new HashMap<>();
  private final RegionTable regions;

  TavorEmulator(Geometry geometry, IntUnaryOperator keyOfIndex) {
    this.geometry = geometry;
    this.keyOfIndex = keyOfIndex;
    regions = new RegionTable(geometry.maxRegions());
  }

  /** Returns the regions whose keys work. */
  public RegionTable regions() {
    return regions;
  }

  /** Runs a command, or refuses it with {@code DEVICE_ERROR}. */
  public void execute(TavorCommand command) {
    switch (command) {
      case WriteMtt(int count, MemorySegment mailbox) -> writeMtt(count, mailbox);
      case StoreMtt(long address, MemorySegment entries) -> store(address, entries);
      case Sw2HwMpt(int slot, MemorySegment entry) -> sw2hwMpt(slot, entry);
    }
  }

  /** Returns whether an MPT entry is the hardware's, and so has a key that works. */
  boolean owns(int slot) {
    return mpt.containsKey(slot);
  }

  /** Opcode 0x0f: takes an MPT entry back, which revokes its key. */
  public void hw2swMpt(int slot) {
    Owned owned = mpt.remove(slot);
    if (owned == null) {
      throw malformed("the hardware does not own MPT slot 0x%x", slot);
    }
    regions.remove(owned.key());
    // A real card leaves the entries. They are cleared here, so that a driver which forgets to
    // write one is caught.
    LongStream.range(0, owned.entries()).forEach(i -> setEntry(owned.firstEntry() + i, 0));
  }

  private void writeMtt(int count, MemorySegment mailbox) {
    if (geometry.memFree()) {
      throw malformed("a mem-free card's MTT is written by the CPU, not by WRITE_MTT");
    }
    if (count <= 0 || count > WriteMtt.MAX_ENTRIES || count % 2 != 0) {
      throw malformed("WRITE_MTT takes an even count of 2 to 510 entries, not " + count);
    }
    long bytes = (long) count * EntryFormat.BYTES;
    if (mailbox.byteSize() < WriteMtt.ENTRIES + bytes) {
      throw malformed("the mailbox ends before its " + count + " entries do");
    }
    WriteMtt.RESERVED.expect(mailbox, 0);
    store(WriteMtt.ADDRESS.get(mailbox), mailbox.asSlice(WriteMtt.ENTRIES, bytes));
  }

  private void store(long address, MemorySegment entries) {
    long bytes = entries.byteSize();
    if (bytes == 0 || bytes % EntryFormat.BYTES != 0) {
      throw malformed(bytes + " bytes are not whole MTT entries");
    }
    long first = entryAt(address, bytes / EntryFormat.BYTES);
    if (geometry.memFree()) {
      // The chip is not told the host's page size, so this assumes the smallest page that could
      // hold the store.
      long hostPage = Math.max(LEAST_HOST_PAGE, Long.highestOneBit(bytes - 1) << 1);
      if (first % geometry.entriesPerSegment() != 0
          || first * EntryFormat.BYTES % hostPage + bytes > hostPage) {
        throw malformed("a mem-free store must start a segment and stay inside one host page");
      }
    }
    long[] values = entries.toArray(JAVA_LONG_UNALIGNED.withOrder(Mtt.ENTRY.order()));
    for (int i = 0; i < values.length; i++) {
      setEntry(first + i, values[i]);
    }
  }

  private long entry(long number) {
    long[] chunk = mtt.get(number / CHUNK_ENTRIES);
    return chunk == null ? 0 : chunk[(int) (number % CHUNK_ENTRIES)];
  }

  private void setEntry(long number, long value) {
    long[] chunk = mtt.computeIfAbsent(number / CHUNK_ENTRIES, _ -> new long[CHUNK_ENTRIES]);
    chunk[(int) (number % CHUNK_ENTRIES)] = value;
  }

  private void sw2hwMpt(int slot, MemorySegment entry) {
    if (entry.byteSize() != Mpt.BYTES) {
      throw malformed("an MPT entry has 64 bytes, not " + entry.byteSize());
    }
    Mpt.ALWAYS_SET.forEach(field -> field.expect(entry, 1));
    Mpt.ALWAYS_CLEAR.forEach(field -> field.expect(entry, 0));
    int index = (int) Mpt.KEY.get(entry);
    if (slot != geometry.slot(index) || slot < Geometry.RESERVED_SLOTS || mpt.containsKey(slot)) {
      throw malformed("MPT slot 0x%x is not free, or not that of index 0x%x", slot, index);
    }
    long pageSize = 1L << (Mpt.PAGE_SIZE.get(entry) + Mpt.LEAST_PAGE_SHIFT);
    if ((pageSize & Mtt.PAGE_SIZES) == 0) {
      throw malformed("there are no pages of 0x%x bytes", pageSize);
    }
    long start = Mpt.START.get(entry);
    long length = Mpt.LENGTH.get(entry);
    long count = MappedRegion.entryCount(start, length, pageSize);
    long first = entryAt(Mpt.MTT_ADDRESS.get(entry), count);
    if (first % geometry.entriesPerSegment() != 0) {
      throw malformed("a region's entries must start a segment");
    }
    for (long i = 0; i < count; i++) {
      if ((entry(first + i) & (pageSize - 1)) != Mtt.ENTRY.flags()) {
        throw malformed("MTT entry %d is 0x%x, not a present page", i, entry(first + i));
      }
    }
    long key = Integer.toUnsignedLong(keyOfIndex.applyAsInt(index));
    regions.add(
        new Keys(key, key),
        new MappedRegion(
            (int) Mpt.PD.get(entry),
            Mpt.RIGHTS.decode(Mpt.FLAGS.get(entry)),
            start,
            length,
            pageSize,
            page -> entry(first + page) & ~Mtt.ENTRY.flags()));
    try {
      mpt.put(slot, new Owned(key, first, count));
    } catch (Error e) {
      regions.remove(key);
      throw e;
    }
  }

  /** Returns the number of the entry at an address, where this many must fit. */
  private long entryAt(long address, long count) {
    if (address < geometry.address(geometry.reservedSegments())
        || address % EntryFormat.BYTES != 0
        || count > (geometry.address(geometry.segments()) - address) / EntryFormat.BYTES) {
      throw malformed("%d entries at 0x%x are not in the driver's part of the MTT", count, address);
    }
    return (address - geometry.mttBase()) / EntryFormat.BYTES;
  }
}
