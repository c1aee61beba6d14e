package io.pindown.driver.mlx5.internal;

import static io.pindown.spi.model.EncodedCommand.malformed;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Capabilities;
import io.pindown.driver.mlx5.internal.Mlx5Command.CreateMkey;
import io.pindown.driver.mlx5.internal.Mlx5Command.UmrContext;
import io.pindown.driver.mlx5.internal.Mlx5Command.UmrList;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EncodedTable;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.RegionTable;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The device. It sees only the commands' bytes. */
final class Mlx5Emulator {
  private final Capabilities limits;
  private final EntryFormat format;
  final RegionTable regions;

  /**
   * The kernel's cache. Creating a key is slow, so Linux keeps closed ones in a stack for each size
   * of table, and gives the top one, unchanged, to the next registration of that size.
   */
  private final Map<Long, Deque<Long>> closedKeys = new HashMap<>();

  Mlx5Emulator(Capabilities limits, EntryFormat format) {
    this.limits = limits;
    this.format = format;
    regions = new RegionTable(limits.maxRegions());
  }

  /** Runs the commands for one key, and returns it. It is both the local and the remote key. */
  Keys register(List<Mlx5Command> commands) {
    if (!(commands.getFirst() instanceof CreateMkey(MemorySegment create))) {
      throw malformed("a key begins with CREATE_MKEY");
    }
    Mlx5Layout.OPCODE.expect(create, Mlx5Layout.CREATE_MKEY);
    long listBytes = Mlx5Layout.ACTUAL_OCTWORDS.get(create) * Mlx5Layout.OCTWORD;
    if (create.byteSize() != Mlx5Layout.LIST + listBytes) {
      throw malformed("CREATE_MKEY does not end with its list of " + listBytes + " bytes");
    }
    MemorySegment context = create.asSlice(Mlx5Layout.CONTEXT, Mlx5Layout.CONTEXT_BYTES);
    MappedRegion region =
        commands.size() == 1
            ? region(context, create.asSlice(Mlx5Layout.LIST))
            : filledByUmr(context, commands.subList(1, commands.size()));
    Deque<Long> closed = closedKeysFor(region);
    long key = closed.isEmpty() ? regions.newKeys().local() : closed.getFirst();
    Keys keys = new Keys(key, key);
    regions.add(keys, region);
    closed.pollFirst();
    return keys;
  }

  void revoke(Keys keys) {
    MappedRegion region = regions.remove(keys.local());
    if (limits.reusesKeys()) {
      closedKeysFor(region).addFirst(keys.local());
    }
  }

  /** The smallest cached keys have room for 4 entries, and the others double from there. */
  private Deque<Long> closedKeysFor(MappedRegion region) {
    long entries = MappedRegion.entryCount(region.iova(), region.length(), region.pageSize());
    long room = Math.max(4, Long.highestOneBit(entries - 1) << 1);
    return closedKeys.computeIfAbsent(room, _ -> new ArrayDeque<>());
  }

  private MappedRegion filledByUmr(MemorySegment free, List<Mlx5Command> requests) {
    Mlx5Layout.FREE.expect(free, 1);
    Mlx5Layout.UMR_ENABLE.expect(free, 1);
    long room = Mlx5Layout.OCTWORDS.get(free) * Mlx5Layout.OCTWORD;
    if (room > EncodedTable.MAX_ENTRIES * EntryFormat.BYTES) {
      throw malformed("a list of " + room + " bytes is more than the device holds");
    }
    MemorySegment list = EncodedCommand.allocate(room);
    for (Mlx5Command request : requests.subList(0, requests.size() - 1)) {
      if (!(request instanceof UmrList(long offset, MemorySegment part))
          || part.byteSize() % Mlx5Layout.UMR_ALIGNMENT != 0
          || part.byteSize() / EntryFormat.BYTES > Mlx5Layout.UMR_MAX_ENTRIES
          || offset < 0
          || offset > Math.floorDiv(room - part.byteSize(), Mlx5Layout.OCTWORD)) {
        throw malformed("a UMR list is padded to 64 bytes, below 1 MiB, and inside the key's room");
      }
      list.asSlice(offset * Mlx5Layout.OCTWORD).copyFrom(part);
    }
    if (!(requests.getLast() instanceof UmrContext(MemorySegment context))) {
      throw malformed("the last UMR request must enable the key");
    }
    return region(context, list);
  }

  private MappedRegion region(MemorySegment context, MemorySegment list) {
    Mlx5Layout.FREE.expect(context, 0);
    Mlx5Layout.LOCAL_READ.expect(context, 1);
    Mlx5Layout.MODE.expect(context, Mlx5Layout.MODE_MTT);
    Mlx5Layout.OCTWORDS.expect(context, list.byteSize() / Mlx5Layout.OCTWORD);
    long pageSize = 1L << Mlx5Layout.PAGE_SHIFT.get(context);
    if ((pageSize & limits.pageSizeMask()) == 0) {
      throw malformed("there are no pages of 0x%x bytes", pageSize);
    }
    long iova = Mlx5Layout.IOVA.get(context);
    long length = Mlx5Layout.LENGTH.get(context);
    long used = MappedRegion.entryCount(iova, length, pageSize) * EntryFormat.BYTES;
    if (used > list.byteSize()) {
      throw malformed("the list ends before the region does");
    }
    for (long i = used; i < list.byteSize(); i++) {
      if (list.get(JAVA_BYTE, i) != 0) {
        throw malformed("the list goes on after the region's last page");
      }
    }
    return new MappedRegion(
        (int) Mlx5Layout.PD.get(context),
        Mlx5Layout.RIGHTS.decode(Mlx5Layout.FLAGS.get(context)),
        iova,
        length,
        pageSize,
        format.decode(list.asSlice(0, used), pageSize));
  }
}
