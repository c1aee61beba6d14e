package io.pindown.driver.ehca.internal;

import static io.pindown.spi.model.EncodedCommand.malformed;

import io.pindown.Access;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EncodedCommand;
import io.pindown.spi.model.EntryFormat;
import io.pindown.spi.model.Field;
import io.pindown.spi.model.MappedRegion;
import io.pindown.spi.model.RegionTable;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongUnaryOperator;

/**
 * The hypervisor and the adapter behind it. A region's keys work once its last page is registered.
 * Where a real one returns H_PARAMETER, this throws the cause.
 */
final class EmulatedHypervisor implements Hypervisor {
  static final long FIRST_HANDLE = 0x100;

  private static final Field ONLY_ENTRY = Field.bigEndian("entry", 0, EntryFormat.BYTES);

  /** An allocated region and the batches of pages that it has so far. */
  private record Resource(Keys keys, MappedRegion region, List<LongUnaryOperator> batches) {
    long missing() {
      long count = MappedRegion.entryCount(region.iova(), region.length(), region.pageSize());
      return Math.max(0, count - (long) batches.size() * Hcall.ENTRIES_PER_CALL);
    }
  }

  private final PageRule sizes;
  private final long maxRegions;
  private final int busyReplies;
  final RegionTable regions;
  private final Map<Long, Resource> resources = new HashMap<>();
  private long nextHandle = FIRST_HANDLE;
  private int busySoFar;

  /** Creates one that answers "busy" this many times before each call goes through. */
  EmulatedHypervisor(PageRule sizes, long maxRegions, int busyReplies) {
    this.sizes = sizes;
    this.maxRegions = maxRegions;
    this.busyReplies = busyReplies;
    regions = new RegionTable(maxRegions);
  }

  @Override
  public Reply call(MemorySegment registers, MemorySegment listPage) {
    if (busySoFar < busyReplies) {
      // A driver that has run out of attempts starts afresh with its next call.
      busySoFar = (busySoFar + 1) % EhcaAdapter.ATTEMPTS;
      return new Reply(H_LONG_BUSY_1_MS);
    }
    busySoFar = 0;
    Hcall.ADAPTER.expect(registers, Hcall.ADAPTER_HANDLE);
    long opcode = Hcall.OPCODE.get(registers);
    if (opcode == Hcall.H_ALLOC_RESOURCE) {
      return allocate(registers);
    } else if (opcode == Hcall.H_REGISTER_RPAGES) {
      return registerPages(registers, listPage);
    } else if (opcode == Hcall.H_FREE_RESOURCE) {
      return free(Hcall.FREED_REGION.get(registers));
    }
    throw malformed("there is no opcode 0x%x", opcode);
  }

  private Reply allocate(MemorySegment call) {
    Hcall.RESOURCE_TYPE.expect(call, Hcall.MEMORY_REGION);
    Hcall.BELOW_ACCESS.expect(call, 0);
    Hcall.ABOVE_PD.expect(call, 0);
    Access access = Hcall.RIGHTS.decode(Hcall.ACCESS_RIGHTS.get(call));
    Hcall.ACCESS_RIGHTS.expect(call, Hcall.RIGHTS.encode(access));
    long pageSize = sizes.size(Hcall.ACCESS_SIZE_CODE.get(call));
    if (pageSize == 0) {
      throw malformed("the firmware has no page size code " + Hcall.ACCESS_SIZE_CODE.get(call));
    }
    List<LongUnaryOperator> batches = new ArrayList<>();
    MappedRegion region =
        new MappedRegion(
            (int) Hcall.PD.get(call),
            access,
            Hcall.IOVA.get(call),
            Hcall.LENGTH.get(call),
            pageSize,
            page ->
                batches
                    .get((int) (page / Hcall.ENTRIES_PER_CALL))
                    .applyAsLong(page % Hcall.ENTRIES_PER_CALL));
    if (resources.size() >= maxRegions) {
      return new Reply(H_NOT_ENOUGH_RESOURCES);
    }
    Keys keys = regions.newKeys();
    resources.put(nextHandle, new Resource(keys, region, batches));
    return new Reply(H_SUCCESS, nextHandle++, keys);
  }

  private Reply registerPages(MemorySegment call, MemorySegment listPage) {
    Hcall.CLEAR_IN_REGISTER.forEach(field -> field.expect(call, 0));
    Resource resource = resource(Hcall.REGION.get(call));
    long pageSize = resource.region().pageSize();
    Hcall.SIZE_CODE.expect(call, PageRule.code(Long.numberOfTrailingZeros(pageSize)));
    long count = Math.min(resource.missing(), Hcall.ENTRIES_PER_CALL);
    if (count == 0) {
      throw malformed("the region has all its pages");
    }
    Hcall.COUNT.expect(call, count);
    resource.batches().add(Hcall.ENTRY.decode(entries(call, count, listPage), pageSize));
    if (resource.missing() > 0) {
      return new Reply(H_PAGE_REGISTERED);
    }
    regions.add(resource.keys(), resource.region());
    return new Reply(H_SUCCESS);
  }

  private static MemorySegment entries(MemorySegment call, long count, MemorySegment listPage) {
    if (count == 1) {
      MemorySegment entry = EncodedCommand.allocate(EntryFormat.BYTES);
      ONLY_ENTRY.set(entry, Hcall.PAGE_OR_LIST.get(call));
      return entry;
    }
    Hcall.PAGE_OR_LIST.expect(call, Hcall.LIST_ADDRESS);
    if (listPage.byteSize() < count * EntryFormat.BYTES) {
      throw malformed("the list ends before its " + count + " entries do");
    }
    return listPage.asSlice(0, count * EntryFormat.BYTES);
  }

  private Reply free(long handle) {
    Resource resource = resource(handle);
    if (resource.missing() == 0) {
      regions.remove(resource.keys().local());
    }
    resources.remove(handle);
    return new Reply(H_SUCCESS);
  }

  private Resource resource(long handle) {
    Resource resource = resources.get(handle);
    if (resource == null) {
      throw malformed("no region has handle 0x%x", handle);
    }
    return resource;
  }
}
