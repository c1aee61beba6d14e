package io.pindown.driver.mthca.internal.tavor;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.TablePlan;
import io.pindown.driver.mthca.internal.tavor.TavorCommand.Sw2HwMpt;
import io.pindown.spi.Sizes;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.Model;
import io.pindown.spi.model.PageSize;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The model of an InfiniHost. A subclass supplies what differs between the drivers of operating
 * systems.
 */
public abstract class TavorModel implements Model {
  private static final int PLANNED_DOMAIN = 1;

  /** Assumed: the firmware reports the real limit. */
  private static final int MESSAGE_REGIONS = 16;

  private final Geometry geometry;

  protected TavorModel(Geometry geometry) {
    this.geometry = geometry;
  }

  /** Returns the status bits that the driver writes into an MPT entry. */
  protected abstract int mptStatus();

  /**
   * Returns the hardware index for an MPT slot. It has a generation above the slot's bits, so that
   * a closed key does not come straight back.
   *
   * @param uses how many regions the slot has had, the new one included
   * @param frees how many regions the adapter has closed
   */
  protected abstract int index(int slot, int uses, int frees);

  /** Returns the key, local and remote alike, for a hardware index. */
  protected abstract int key(int index);

  /** Returns the commands that put a table's entries at an MTT address. */
  protected abstract List<TavorCommand> writeTable(EncodedTable table, long address);

  /** Returns how many segments are left to share once each region has one. */
  protected long surplusSegments() {
    return geometry.segments();
  }

  /** Returns the steps that pin the memory, where they are worth showing. */
  protected List<TablePlan.Command> pin(PageMap pages) {
    return List.of();
  }

  /** Returns the sizes of the tables. */
  public final Geometry geometry() {
    return geometry;
  }

  /** Returns the commands of one registration: the entries first, so that no key precedes them. */
  public final List<TavorCommand> commands(EncodedTable table, Access access, Placement placement) {
    List<TavorCommand> commands = new ArrayList<>(writeTable(table, placement.mttAddress()));
    MemorySegment mpt = Mpt.encode(table, access, placement, mptStatus());
    commands.add(new Sw2HwMpt(geometry.slot(placement.index()), mpt.asReadOnly()));
    return commands;
  }

  @Override
  public final Capabilities capabilities() {
    return Capabilities.builder()
        .pageSizeMask(Mtt.PAGE_SIZES)
        .maxRegions(geometry.maxRegions())
        .reusesKeys(true)
        .atomics(true)
        .immediateData(true)
        .emptyMessages(true)
        .sharedReceives(true)
        .maxMessageRegions(MESSAGE_REGIONS)
        .build();
  }

  @Override
  public final TablePlan plan(PageMap pages, Access access) {
    PageSize size = pageSize(pages);
    MttSpace.Block block = new MttSpace(geometry, surplusSegments()).allocate(pages, size);
    EncodedTable table = EncodedTable.of(pages, size, Mtt.ENTRY);
    int index = index(Geometry.RESERVED_SLOTS, 1, 0);
    Placement placement = new Placement(PLANNED_DOMAIN, index, geometry.address(block.first()));
    return table
        .withTableBytes(geometry.segmentBytes() << block.order())
        .withCommands(() ->
            Stream.concat(pin(pages).stream(), commands(table, access, placement).stream())
                .toList());
  }

  @Override
  public final EmulatedAdapter newAdapter() {
    return new TavorAdapter(this);
  }

  /** Powers up the chip alone. */
  public final TavorEmulator newEmulator() {
    return new TavorEmulator(geometry, this::key);
  }

  static PageSize pageSize(PageMap pages) {
    String hostPage = Sizes.format(pages.hostPageSize());
    if ((pages.hostPageSize() & Mtt.PAGE_SIZES) == 0) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "An InfiniHost has pages of 4 KiB to 2 GiB, and cannot map a host page of %s."
              .formatted(hostPage));
    }
    return new PageSize(
        pages.hostPageSize(),
        "The driver always maps user memory in host pages of %s, even inside huge pages."
            .formatted(hostPage));
  }
}
