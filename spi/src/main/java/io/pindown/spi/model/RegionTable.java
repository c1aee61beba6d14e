package io.pindown.spi.model;

import io.pindown.Access;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.model.EmulatedAdapter.Keys;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * An emulator's regions by key, with the checks that every adapter makes on every access. It takes
 * memory only for what is registered. For one thread at a time.
 */
public final class RegionTable {
  private static final long KEY_SPACE = 1L << 32;

  /** The keys are boxed once, so that removing a slot allocates nothing. */
  private record Slot(Long localKey, Long remoteKey, MappedRegion region) {}

  private final long capacity;
  private final Map<Long, Slot> byLocalKey = new HashMap<>();
  private final Map<Long, Slot> byRemoteKey = new HashMap<>();
  private long lastKey;

  /** Creates an empty table for at most this many regions. */
  public RegionTable(long capacity) {
    this.capacity = capacity;
  }

  /**
   * Adds a region for an adapter that chooses its own keys. They have 32 bits, the remote one
   * differs from the local one, and neither comes back until all other values have been used.
   *
   * @throws PindownException {@code KEY_LIMIT} if the table is full
   */
  public Keys add(MappedRegion region) {
    Keys keys = newKeys();
    add(keys, region);
    return keys;
  }

  /**
   * Adds a region under given keys.
   *
   * @throws PindownException {@code KEY_LIMIT} if the table is full, {@code DEVICE_ERROR} if a key
   *     is in use
   */
  public void add(Keys keys, MappedRegion region) {
    if (byLocalKey.size() >= capacity) {
      throw new PindownException(
          Reason.KEY_LIMIT,
          "All %d of the adapter's keys are in use: close regions, or register fewer and larger ones."
              .formatted(capacity));
    }
    if (inUse(keys)) {
      throw EncodedCommand.malformed("key 0x%x is in use", keys.local());
    }
    Slot slot = new Slot(keys.local(), keys.remote(), region);
    try {
      byLocalKey.put(slot.localKey, slot);
      byRemoteKey.put(slot.remoteKey, slot);
    } catch (Error e) {
      remove(slot);
      throw e;
    }
  }

  /** Returns keys as {@link #add(MappedRegion)} chooses them, for a region that is added later. */
  public Keys newKeys() {
    Keys keys;
    do {
      // Steps of 4 leave gaps, so that a key that is off by one opens nothing.
      lastKey = (lastKey + 4) % KEY_SPACE;
      keys = new Keys(lastKey, lastKey + 2);
    } while (lastKey == 0 || inUse(keys));
    return keys;
  }

  /**
   * Revokes both keys of a region, and returns it.
   *
   * @throws PindownException {@code DEVICE_ERROR} if there is no such region
   */
  public MappedRegion remove(long localKey) {
    Slot slot = byLocalKey.get(localKey);
    if (slot == null) {
      throw EncodedCommand.malformed("no region has key 0x%x", localKey);
    }
    remove(slot);
    return slot.region();
  }

  private void remove(Slot slot) {
    byRemoteKey.remove(slot.remoteKey);
    byLocalKey.remove(slot.localKey);
  }

  /** Does all that {@link EmulatedAdapter#translate} promises. */
  public Extent translate(int domain, long key, Use use, long iova, long length) {
    Slot slot = (use.right().isRemote() ? byRemoteKey : byLocalKey).get(key);
    if (slot == null) {
      throw denied(key, use, iova, length, "it is unknown, or its region is closed");
    }
    MappedRegion region = slot.region();
    if (region.domain() != domain) {
      throw denied(key, use, iova, length, "it belongs to another protection domain");
    }
    if (!region.access().includes(use.right())) {
      throw denied(key, use, iova, length, "it grants only " + region.access());
    }
    long offset = iova - region.iova();
    if (length <= 0 || offset < 0 || offset > region.length() - length) {
      String bounds = "it covers %d bytes at 0x%x".formatted(region.length(), region.iova());
      throw denied(key, use, iova, length, bounds);
    }
    int shift = Long.numberOfTrailingZeros(region.pageSize());
    long page = region.table().applyAsLong((iova >>> shift) - (region.iova() >>> shift));
    long inPage = iova & (region.pageSize() - 1);
    // Less one on both sides, so that a page of 2^63 bytes stays positive.
    return new Extent(page + inPage, Math.min(length - 1, region.pageSize() - 1 - inPage) + 1);
  }

  /** Returns an adapter that translates by this table, which its two steps fill and empty. */
  public EmulatedAdapter asAdapter(Mapper map, Consumer<Keys> unmap) {
    return new EmulatedAdapter() {
      @Override
      public Keys map(int domain, PageMap pages, Access access) {
        return map.map(domain, pages, access);
      }

      @Override
      public void unmap(Keys keys) {
        unmap.accept(keys);
      }

      @Override
      public Extent translate(int domain, long key, Use use, long iova, long length) {
        return RegionTable.this.translate(domain, key, use, iova, length);
      }
    };
  }

  /** The step of {@link EmulatedAdapter#map}. */
  public interface Mapper {
    /** Encodes a registration, hands it to the emulator, and returns its keys. */
    Keys map(int domain, PageMap pages, Access access);
  }

  private boolean inUse(Keys keys) {
    return byLocalKey.containsKey(keys.local()) || byRemoteKey.containsKey(keys.remote());
  }

  private static PindownException denied(long key, Use use, long iova, long length, String why) {
    return new PindownException(
        Reason.ACCESS_DENIED,
        "Key 0x%x does not allow %s of %d bytes at 0x%x: %s."
            .formatted(key, use, length, iova, why));
  }
}
