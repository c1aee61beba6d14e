package io.pindown.driver.mthca.internal.tavor;

import static io.pindown.spi.model.EncodedCommand.malformed;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.PageSize;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/**
 * The driver's half of a running InfiniHost: it allocates slots and segments, and sends commands.
 */
final class TavorAdapter implements EmulatedAdapter {
  private record Held(int slot, MttSpace.Block block) {}

  private final TavorModel model;
  private final Geometry geometry;
  private final TavorEmulator chip;
  private final MttSpace space;

  private final BitSet slots = new BitSet();
  private final Map<Keys, Held> held = new HashMap<>();
  private final Map<Integer, Integer> usesOfSlots = new HashMap<>();
  private int frees;

  TavorAdapter(TavorModel model) {
    this.model = model;
    geometry = model.geometry();
    chip = model.newEmulator();
    space = new MttSpace(geometry, model.surplusSegments());
  }

  @Override
  public Keys map(int domain, PageMap pages, Access access) {
    if (held.size() == geometry.maxRegions()) {
      throw new PindownException(
          Reason.KEY_LIMIT,
          "All %d MPT entries are in use: close regions, or register fewer and larger ones."
              .formatted(geometry.maxRegions()));
    }
    PageSize size = TavorModel.pageSize(pages);
    int slot = slots.nextClearBit(Geometry.RESERVED_SLOTS);
    MttSpace.Block block = space.allocate(pages, size);
    try {
      EncodedTable table = EncodedTable.of(pages, size, Mtt.ENTRY);
      int index = model.index(slot, usesOfSlots.merge(slot, 1, Integer::sum), frees);
      Placement placement = new Placement(domain, index, geometry.address(block.first()));
      model.commands(table, access, placement).forEach(chip::execute);
      long key = Integer.toUnsignedLong(model.key(index));
      Keys keys = new Keys(key, key);
      slots.set(slot);
      held.put(keys, new Held(slot, block));
      return keys;
    } catch (RuntimeException | Error e) {
      release(slot, block);
      throw e;
    }
  }

  @Override
  public void unmap(Keys keys) {
    Held region = held.remove(keys);
    if (region == null) {
      throw malformed("no region has key 0x%x", keys.local());
    }
    release(region.slot(), region.block());
    frees++;
  }

  private void release(int slot, MttSpace.Block block) {
    if (chip.owns(slot)) {
      chip.hw2swMpt(slot);
    }
    space.free(block);
    slots.clear(slot);
  }

  @Override
  public Extent translate(int domain, long key, Use use, long iova, long length) {
    return chip.regions().translate(domain, key, use, iova, length);
  }
}
