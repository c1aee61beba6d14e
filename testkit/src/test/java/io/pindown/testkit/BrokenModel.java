package io.pindown.testkit;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.TablePlan;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.Model;
import io.pindown.spi.model.PageSize;
import io.pindown.spi.model.RegionTable;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** A model that is right except for its defect. */
record BrokenModel(Defect defect, long maxRegions) implements Model {
  private static final long PAGE = 4096;
  private static final long SIZES = 0xffff_f000L;

  /** The pages that one memory descriptor list holds on 64-bit Windows Server 2003. */
  private static final long MDL_PAGES = 8185;

  @Override
  public Capabilities capabilities() {
    long declared = defect == Defect.UNDECLARED_PAGE_SIZE ? PAGE : SIZES;
    return Capabilities.builder()
        .pageSizeMask(declared)
        .maxRegions(maxRegions)
        .atomics(true)
        .immediateData(true)
        .emptyMessages(true)
        .sharedReceives(true)
        .maxMessageRegions(4)
        .dmaBuf(true)
        .build();
  }

  @Override
  public Table plan(PageMap pages, Access access) {
    return switch (defect) {
      case PIECES_END_INSIDE_A_PAGE, PIECES_ROUNDED_UP_TO_A_PAGE -> pinnedInPieces(pages);
      case FIRST_BREAK_UNCHECKED -> withPageSizeOf2019(pages);
      default -> {
        Table table = right(pages, SIZES);
        long[] bus = table.bus;
        if (defect == Defect.LAST_ENTRY_REPEATS_THE_FIRST) {
          bus[bus.length - 1] = bus[0];
        } else if (defect == Defect.BUS_ADDRESS_OF_32_BITS) {
          Arrays.setAll(bus, entry -> bus[entry] & 0xffff_ffffL);
        }
        yield table;
      }
    };
  }

  @Override
  public EmulatedAdapter newAdapter() {
    return new Adapter();
  }

  private static Table right(PageMap pages, long sizes) {
    EntryFormat format = new EntryFormat(ByteOrder.nativeOrder(), 0);
    TablePlan plan = EncodedTable.of(pages, PageSize.best(pages, sizes), format);
    long[] bus = LongStream.range(0, plan.entryCount()).map(plan::busAddress).toArray();
    return new Table(pages, plan.pageSize(), bus);
  }

  /** Halves a piece until it can be locked, and joins the pieces' page lists end to end. */
  private Table pinnedInPieces(PageMap pages) {
    long[] frames = right(pages, PAGE).bus;
    List<Long> joined = new ArrayList<>();
    boolean patched = defect == Defect.PIECES_ROUNDED_UP_TO_A_PAGE;
    long end = pages.address() + pages.length();
    long size = pages.length();
    long excess = 0;
    for (long at = pages.address(); at < end; size = Math.min(size, end - at)) {
      if (Math.ceilDiv(at % PAGE + size, PAGE) <= MDL_PAGES) {
        for (long page = at / PAGE; page <= (at + size - 1) / PAGE; page++) {
          joined.add(frames[(int) (page - pages.address() / PAGE)]);
        }
        at += size;
        size += patched ? excess : 0;
        excess = 0;
      } else {
        size /= 2;
        if (patched || joined.isEmpty()) {
          excess = (at + size) % PAGE;
          size += PAGE - excess;
        }
      }
    }
    return new Table(
        pages, PAGE, joined.stream().limit(frames.length).mapToLong(Long::longValue).toArray());
  }

  /** Only interior extents must have aligned lengths, so the first break goes unchecked. */
  private static Table withPageSizeOf2019(PageMap pages) {
    long bits = Long.highestOneBit(Math.max(PAGE, pages.length()) - 1) << 1;
    long iova = pages.iova() & -PAGE;
    for (int i = 0; i < pages.extentCount(); i++) {
      bits |= pages.extentBusAddress(i) ^ iova;
      bits |= i > 0 && i < pages.extentCount() - 1 ? pages.extentByteCount(i) : 0;
      iova += pages.extentByteCount(i);
    }
    long size = Long.lowestOneBit(bits | Long.highestOneBit(SIZES));
    LongStream.Builder blocks = LongStream.builder();
    for (Extent extent : pages.extents()) {
      long end = extent.busAddress() + extent.byteCount();
      for (long block = extent.busAddress() & -size; block < end; block += size) {
        blocks.add(block);
      }
    }
    return new Table(pages, size, blocks.build().toArray());
  }

  private final class Adapter implements EmulatedAdapter {
    private final RegionTable regions = new RegionTable(maxRegions);
    private final List<Keys> freed = new ArrayList<>();
    private long slotsUsed;

    @Override
    public Keys map(int domain, PageMap pages, Access access) {
      if (defect == Defect.SLOT_NEVER_RETURNED && ++slotsUsed > maxRegions) {
        throw new PindownException(PindownException.Reason.KEY_LIMIT, "No free slot.");
      }
      Table table = plan(pages, access);
      long iova = defect == Defect.IOVA_IGNORED ? pages.address() : pages.iova();
      long length = pages.length();
      if (defect == Defect.COMMAND_LENGTH_OF_32_BITS) {
        length &= 0xffff_ffffL;
      } else if (defect == Defect.BOUNDS_ROUNDED_TO_PAGES) {
        length = (length + (iova & (PAGE - 1)) + PAGE - 1) & -PAGE;
        iova &= -PAGE;
      }
      boolean widen =
          (defect == Defect.WIDENED_RIGHT || defect == Defect.ATOMIC_RIGHT_UNCHECKED)
              && access.isRemote();
      boolean swap = defect == Defect.SWAPPED_BYTE_ORDER;
      MappedRegion region =
          new MappedRegion(
              seen(domain),
              widen ? access.and(Access.REMOTE_WRITE) : access,
              iova,
              length,
              table.pageSize,
              entry -> swap ? Long.reverseBytes(table.busAddress(entry)) : table.busAddress(entry));
      Keys keys;
      if (defect == Defect.KEY_RETURNS_AFTER_256) {
        keys = freed.size() < 256 ? regions.newKeys() : freed.removeFirst();
      } else {
        keys = freed.isEmpty() ? regions.newKeys() : freed.removeLast();
      }
      regions.add(keys, region);
      return keys;
    }

    @Override
    public void unmap(Keys keys) {
      if (defect != Defect.KEY_SURVIVES_CLOSE) {
        var _ = regions.remove(keys.local());
      }
      if (defect == Defect.KEY_REUSED_AT_ONCE || defect == Defect.KEY_RETURNS_AFTER_256) {
        freed.add(keys);
      }
    }

    @Override
    public Extent translate(int domain, long key, Use use, long iova, long length) {
      boolean asWrite = defect == Defect.ATOMIC_RIGHT_UNCHECKED && use == Use.REMOTE_ATOMIC;
      return regions.translate(seen(domain), key, asWrite ? Use.REMOTE_WRITE : use, iova, length);
    }

    private int seen(int domain) {
      return defect == Defect.DOMAIN_IGNORED ? 1 : domain;
    }
  }

  @SuppressWarnings("ArrayRecordComponent")
  record Table(PageMap pages, long pageSize, long[] bus) implements TablePlan {
    @Override
    public String pageSizeReason() {
      return "It is a test.";
    }

    @Override
    public long entryCount() {
      return bus.length;
    }

    @Override
    public MemorySegment entries() {
      return MemorySegment.ofArray(bus).asReadOnly();
    }

    @Override
    public long busAddress(long entry) {
      return bus[(int) entry];
    }

    @Override
    public List<Command> commands() {
      return List.of();
    }

    @Override
    public long tableBytes() {
      return entries().byteSize();
    }
  }
}
