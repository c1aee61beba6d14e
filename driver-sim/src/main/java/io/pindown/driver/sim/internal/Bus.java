package io.pindown.driver.sim.internal;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.internal.PostedWork.Buffer;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A device's path to memory: the adapter turns a key and an address into a bus address, and the bus
 * finds the pinned page that has it. So a wrong table entry moves wrong bytes, or faults as it
 * would behind an IOMMU.
 *
 * <p>Its monitor is held for each burst of bytes, so whoever takes it knows that none is under way.
 */
final class Bus {
  /** Which way a burst goes. */
  enum Direction {
    FROM_MEMORY,
    TO_MEMORY
  }

  final KeyTable keys = new KeyTable(this);

  private final EmulatedAdapter adapter;
  private final long maxRegions;
  private final Map<Long, Mapping> byLocalKey = new HashMap<>();
  private final Map<Long, Mapping> byRemoteKey = new HashMap<>();

  /** Keys that the adapter may still know, because an {@link Error} cut its unmapping short. */
  private final Set<Long> deadKeys = new HashSet<>();

  private int[] regionsByDomain = {};
  private long regions;

  Bus(EmulatedAdapter adapter, long maxRegions) {
    this.adapter = adapter;
    this.maxRegions = maxRegions;
  }

  /** Gets keys for the pages. Any failure leaves nothing behind. */
  synchronized Mapping map(int domain, PageMap layout, Access access, Memory.Pages pages) {
    if (domain >= regionsByDomain.length) {
      regionsByDomain = Arrays.copyOf(regionsByDomain, 2 * domain);
    }
    // The adapter is asked first, so that a model meets its own limit and the kit sees how.
    Keys keys = adapter.map(domain, layout, access);
    Mapping mapping = null;
    try {
      if (regions >= maxRegions) {
        throw new PindownException(
            Reason.KEY_LIMIT,
            "The device has no free key: all %d are in use. Close regions, or register fewer and larger ones."
                .formatted(maxRegions));
      }
      mapping = new Mapping(domain, keys, layout, pages);
      deadKeys.remove(mapping.localKey);
      deadKeys.remove(mapping.remoteKey);
      byLocalKey.put(mapping.localKey, mapping);
      byRemoteKey.put(mapping.remoteKey, mapping);
    } catch (RuntimeException | Error e) {
      if (mapping != null) {
        removeKeys(mapping);
      }
      adapter.unmap(keys);
      throw e;
    }
    regionsByDomain[domain]++;
    regions++;
    return mapping;
  }

  /** Revokes the keys and releases the pages. After a failure it may be called again. */
  void unmap(Mapping mapping) {
    synchronized (this) {
      if (mapping.live) {
        unmapAtAdapter(mapping);
        forget(mapping);
      }
    }
    mapping.release();
  }

  private void unmapAtAdapter(Mapping mapping) {
    if (!mapping.unmapBegun) {
      mapping.unmapBegun = true;
      try {
        adapter.unmap(mapping.keys);
      } catch (RuntimeException e) {
        mapping.unmapBegun = false;
        throw e;
      }
    } else if (mapping.equals(byLocalKey.get(mapping.localKey))) {
      deadKeys.add(mapping.localKey);
      deadKeys.add(mapping.remoteKey);
      try {
        adapter.unmap(mapping.keys);
      } catch (PindownException _) {
        // The first attempt got far enough for the adapter to forget the region.
      }
    }
  }

  /** Takes the device off the bus: nothing is reached any more, whatever the adapter thinks. */
  synchronized void detach() {
    for (Mapping mapping : List.copyOf(byLocalKey.values())) {
      forget(mapping);
      mapping.release();
    }
  }

  private void forget(Mapping mapping) {
    removeKeys(mapping);
    mapping.live = false;
    regionsByDomain[mapping.domain]--;
    regions--;
  }

  private void removeKeys(Mapping mapping) {
    byLocalKey.remove(mapping.localKey, mapping);
    byRemoteKey.remove(mapping.remoteKey, mapping);
  }

  synchronized boolean hasMappings(int domain) {
    return domain < regionsByDomain.length && regionsByDomain[domain] > 0;
  }

  /**
   * Moves one burst between memory and the start of a range.
   *
   * @param range the bytes left of the whole transfer, all of which the key must grant
   */
  synchronized void move(
      int domain, Buffer range, Use use, Direction direction, MemorySegment burst) {
    Buffer granted = use.right().isRemote() ? keys.toLocal(range, use) : null;
    if (granted != null) {
      move(
          domain,
          granted,
          use == Use.REMOTE_READ ? Use.LOCAL_READ : Use.LOCAL_WRITE,
          direction,
          burst);
      return;
    }
    long key = range.key();
    long iova = range.iova();
    Mapping own = (use.right().isRemote() ? byRemoteKey : byLocalKey).get(key);
    if (own == null && deadKeys.contains(key)) {
      throw new PindownException(
          Reason.ACCESS_DENIED, "Key 0x%x is that of a closed region.".formatted(key));
    }
    // Neighbouring pages are gathered into one copy, which may be a system call.
    Place run = null;
    long runStart = 0;
    long done = 0;
    while (done < burst.byteSize()) {
      Extent extent = adapter.translate(domain, key, use, iova + done, range.length() - done);
      Place place = find(extent.busAddress(), own, iova + done);
      if (run == null || !place.follows(run, done - runStart)) {
        copy(run, use, direction, burst.asSlice(runStart, done - runStart));
        run = place;
        runStart = done;
      }
      long contiguous = place.mapping.index().runLength(place.offset);
      done += Math.min(Math.min(extent.byteCount(), contiguous), burst.byteSize() - done);
    }
    copy(run, use, direction, burst.asSlice(runStart));
  }

  /**
   * Finds the page at a bus address, among the key's own pages first. The address may be an assumed
   * one, or that of an unpinned page, and then a later registration may have it too.
   */
  private Place find(long bus, @Nullable Mapping own, long iova) {
    if (own != null) {
      long offset = own.index().offsetOf(bus, iova - own.firstPageIova());
      if (offset >= 0) {
        return new Place(own, offset);
      }
    }
    for (Mapping other : byLocalKey.values()) {
      long offset = other.index().offsetOf(bus, -1);
      if (offset >= 0) {
        return new Place(other, offset);
      }
    }
    throw new PindownException(
        Reason.DEVICE_ERROR,
        "The adapter translated 0x%x to bus address 0x%x, where nothing is pinned: its table is wrong."
            .formatted(iova, bus));
  }

  private static void copy(
      @Nullable Place place, Use use, Direction direction, MemorySegment bytes) {
    if (place == null) {
      return;
    }
    try {
      if (direction == Direction.FROM_MEMORY) {
        place.mapping.pages.read(place.offset, bytes);
      } else {
        place.mapping.pages.write(place.offset, bytes);
      }
    } catch (ErrnoException e) {
      if (e.errno() != ErrnoException.EFAULT) {
        throw e;
      }
      throw new PindownException(
          Reason.ACCESS_DENIED,
          ("The unpinned memory registered at 0x%x is no longer mapped for %s. Close a region"
                  + " before its memory is unmapped or its file is cut short.")
              .formatted(place.mapping.layout.address(), use),
          e);
    }
  }

  private record Place(Mapping mapping, long offset) {
    @SuppressWarnings("ReferenceEquality")
    boolean follows(Place start, long distance) {
      return mapping == start.mapping && offset == start.offset + distance;
    }
  }

  /** One registration on the bus. */
  static final class Mapping {
    private final int domain;
    private final Keys keys;

    // Boxed once, so that removing the mapping allocates nothing.
    private final Long localKey;
    private final Long remoteKey;

    private final PageMap layout;
    private final Memory.Pages pages;
    private boolean live = true;
    private boolean unmapBegun;
    private boolean released;
    private @Nullable BusIndex index;

    private Mapping(int domain, Keys keys, PageMap layout, Memory.Pages pages) {
      this.domain = domain;
      this.keys = keys;
      localKey = keys.local();
      remoteKey = keys.remote();
      this.layout = layout;
      this.pages = pages;
    }

    Keys keys() {
      return keys;
    }

    private synchronized void release() {
      if (!released) {
        pages.release();
        released = true;
      }
    }

    private long firstPageIova() {
      return layout.iova() & -layout.hostPageSize();
    }

    private BusIndex index() {
      if (index == null) {
        index = new BusIndex(layout);
      }
      return index;
    }
  }
}
