package io.pindown.driver.sim;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.PostedWork.Buffer;
import io.pindown.spi.DriverKey;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A device's path to memory: the adapter turns a key and an address into a bus address, and the bus
 * finds the pinned page that has it. So a wrong table entry moves wrong bytes, or faults as it
 * would behind an IOMMU.
 *
 * <p>Its monitor is held for each burst of bytes, so whoever takes it knows that none is under way.
 */
final class Bus {
  private final EmulatedAdapter adapter;
  private final long maxRegions;

  // A closed region stays in these for as long as the adapter may still know its keys.
  private final Map<Long, SimRegion> byLocalKey = new HashMap<>();
  private final Map<Long, SimRegion> byRemoteKey = new HashMap<>();

  private final Map<Long, TableKey> tableKeys = new HashMap<>();
  private long regions;

  /** Odd, where the keys of registrations are even. It goes up by 4, through all 32 bits. */
  private int lastTableKey = Integer.MIN_VALUE + 1;

  Bus(EmulatedAdapter adapter, long maxRegions) {
    this.adapter = adapter;
    this.maxRegions = maxRegions;
  }

  /** Gets keys for a region. Any failure leaves none behind. */
  synchronized void map(SimRegion region, Access access) {
    // The adapter is asked first, so that a model meets its own limit and the kit sees how.
    region.keys = adapter.map(region.domain.number, region.layout, access);
    setOpen(region, true);
    try {
      if (regions > maxRegions) {
        throw new PindownException(
            Reason.KEY_LIMIT,
            "The device has no free key: all %d are in use. Close regions, or register fewer and larger ones."
                .formatted(maxRegions));
      }
      byLocalKey.put(region.localKey(), region);
      byRemoteKey.put(region.remoteKey(), region);
    } catch (RuntimeException | Error e) {
      unmap(region);
      throw e;
    }
  }

  /** Revokes a region's keys, if it has any. After a failure it may be called again. */
  synchronized void unmap(SimRegion region) {
    boolean first = region.open;
    if (first) {
      setOpen(region, false);
    } else if (region.keys == null || !region.equals(byLocalKey.get(region.localKey()))) {
      return;
    }
    try {
      adapter.unmap(Objects.requireNonNull(region.keys));
      byRemoteKey.remove(region.remoteKey(), region);
      byLocalKey.remove(region.localKey(), region);
    } catch (PindownException e) {
      // An earlier attempt may have got far enough for the adapter to forget the region.
      if (first) {
        throw e;
      }
    }
  }

  private void setOpen(SimRegion region, boolean open) {
    region.open = open;
    regions += open ? 1 : -1;
    region.domain.regions.addAndGet(open ? 1 : -1);
  }

  /** Takes the device off the bus: nothing is reached any more, whatever the adapter thinks. */
  synchronized void detach() {
    for (SimRegion region : byLocalKey.values()) {
      region.open = false;
      region.release();
    }
  }

  /** Makes a remote key for a range, which is given under the local key of its registration. */
  synchronized DriverKey grant(Buffer range, Access access) {
    TableKey key;
    do {
      lastTableKey += 4;
      key = new TableKey(this, Integer.toUnsignedLong(lastTableKey), range, access);
    } while (tableKeys.putIfAbsent(key.number(), key) != null);
    return key;
  }

  synchronized void revoke(TableKey key) {
    tableKeys.remove(key.number(), key);
  }

  /**
   * Moves one burst between memory and the start of a range.
   *
   * @param range the bytes left of the whole transfer, all of which the key must grant
   */
  synchronized void move(
      int domain, Buffer range, Use use, Direction direction, MemorySegment burst) {
    boolean remote = use.right().isRemote();
    TableKey granted = remote ? tableKeys.get(range.key()) : null;
    if (granted != null) {
      Use local = use == Use.REMOTE_READ ? Use.LOCAL_READ : Use.LOCAL_WRITE;
      move(domain, granted.toLocal(range, use), local, direction, burst);
      return;
    }
    SimRegion own = (remote ? byRemoteKey : byLocalKey).get(range.key());
    if (own != null && !own.open) {
      throw new PindownException(
          Reason.ACCESS_DENIED, "Key 0x%x is that of a closed region.".formatted(range.key()));
    }
    // Neighbouring pages are gathered into one copy, which may be a system call.
    Run run = find(domain, range, use, own);
    long done = 0;
    while (done + run.length < burst.byteSize()) {
      Run next = find(domain, range.after(done + run.length), use, own);
      if (next.region.equals(run.region) && next.offset == run.offset + run.length) {
        run = new Run(run.region, run.offset, run.length + next.length);
      } else {
        run.region.copy(run.offset, burst.asSlice(done, run.length), use, direction);
        done += run.length;
        run = next;
      }
    }
    run.region.copy(run.offset, burst.asSlice(done), use, direction);
  }

  /**
   * Has the adapter translate the start of a range, and finds that among the key's own pages first.
   * The bus address may be an assumed one, or an unpinned page's, which other regions have too.
   */
  private Run find(int domain, Buffer range, Use use, @Nullable SimRegion own) {
    Extent extent = adapter.translate(domain, range.key(), use, range.iova(), range.length());
    Run found = own == null ? null : own.find(extent, range.iova());
    for (var others = byLocalKey.values().iterator(); found == null && others.hasNext(); ) {
      found = others.next().find(extent, range.iova());
    }
    if (found == null) {
      throw new PindownException(
          Reason.DEVICE_ERROR,
          "The adapter translated 0x%x to bus address 0x%x, where nothing is pinned: its table is wrong."
              .formatted(range.iova(), extent.busAddress()));
    }
    return found;
  }

  /** Bytes of a region's pages, from the start of the first, that are contiguous on the bus. */
  record Run(SimRegion region, long offset, long length) {}
}
