package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.CacheStats;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionCache.Managed;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Leaks;
import io.pindown.core.internal.region.Reclaimable;
import io.pindown.core.internal.region.References;
import io.pindown.core.internal.region.Requests;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.UndeclaredThrowableException;
import org.jspecify.annotations.Nullable;

/**
 * The registration cache's public methods, and the code of a hit.
 *
 * <p>A hit allocates nothing only if the compiler inlines {@link #acquire} into its caller and then
 * removes the handle. So that method must stay small, with one place that makes the handle.
 */
public final class Cache implements RegionCache, Reclaimable {
  private final DomainRegistrations registrations;
  private final EntryIndex index;
  private final Loader loader;
  private final Leaks leaks;

  /** The index's cells, once two holds on one entry have overlapped. */
  private long @Nullable [] cells;

  /**
   * The page table's root, as of the last acquisition that it did not serve. A hit is one chain of
   * loads that each wait for the one before, and this copy shortens the chain by two.
   */
  private @Nullable Slot[] @Nullable [] leaves;

  /**
   * {@link #finish}, behind a handle that is not a constant and so is never inlined. A program's
   * first calls all miss, and the compiler would otherwise make the miss part of the hit.
   */
  private final MethodHandle finish;

  public Cache(DomainRegistrations registrations, CacheOptions options) {
    this.registrations = registrations;
    this.leaks = registrations.leaks;
    this.index = new EntryIndex(options, registrations.device.name);
    this.leaves = index.pages.leaves();
    this.loader = new Loader(registrations, index, options);
    try {
      MethodType type =
          MethodType.methodType(
              CachedRegion.class,
              Slot.class,
              MemorySegment.class,
              long.class,
              long.class,
              Access.class);
      this.finish = MethodHandles.lookup().findVirtual(Cache.class, "finish", type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The cache's own method is missing", e);
    }
  }

  @Override
  public Region acquire(MemorySegment segment, Access access) {
    return acquire(segment, 0, segment.byteSize(), access);
  }

  @Override
  public Region acquire(MemorySegment segment, long offset, long length, Access access) {
    Slot slot = PageTable.get(leaves, segment.address() + offset, access);
    long[] cells = this.cells;
    int cell = slot.tryHold(cells, segment, offset, length, access);
    References references = null;
    if (cell < 0) {
      CachedRegion found =
          finishOutOfLine(
              cell == Slot.HELD_NEEDS_SLOW_PATH ? slot : null, segment, offset, length, access);
      slot = found.slot;
      cell = Slot.COUNTED;
      references = found.presentReferences();
    }
    return leaks.track(CachedRegion.create(slot, cells, cell, references, segment, offset, length));
  }

  private CachedRegion finishOutOfLine(
      @Nullable Slot held, MemorySegment segment, long offset, long length, Access access) {
    try {
      return (CachedRegion) finish.invokeExact(this, held, segment, offset, length, access);
    } catch (RuntimeException | Error e) {
      if (held != null) {
        held.release(null, Slot.COUNTED);
      }
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  /**
   * Ends an acquisition that was no plain hit. The handle has a counted hold.
   *
   * @param held the slot on which the caller has that hold already, if any. If this throws, the
   *     caller must end the hold.
   */
  @SuppressWarnings("UnusedMethod") // called through the handle
  private CachedRegion finish(
      @Nullable Slot held, MemorySegment segment, long offset, long length, Access access) {
    if (held != null) {
      boolean overlapped = !held.clearFlags();
      if (overlapped && cells == null) {
        cells = index.cells;
      }
      return new CachedRegion(held, null, Slot.COUNTED, null, segment, offset, length);
    }
    Entry entry = searchOrLoad(segment, offset, length, access);
    try {
      CachedRegion region =
          new CachedRegion(entry.slot(), null, Slot.COUNTED, null, segment, offset, length);
      if (entry.isPooled()) {
        region.holdPoolBuffer();
      }
      return region;
    } catch (Throwable e) {
      entry.release();
      throw e;
    }
  }

  /** Returns an entry that contains the range, with a counted hold. */
  @SuppressWarnings("ReferenceEquality")
  private Entry searchOrLoad(MemorySegment segment, long offset, long length, Access access) {
    if (offset < 0 || length < 0 || length > segment.byteSize() - offset) {
      throw new PindownException(
          Reason.OUT_OF_BOUNDS,
          "Cannot acquire %d bytes at offset %d of a segment of %d bytes."
              .formatted(length, offset, segment.byteSize()));
    }
    long start = segment.address() + offset;
    long end = start + length;
    Entry entry =
        segment.isNative() && 0 <= start && start < end && Slot.mayHit(segment, access)
            ? index.hold(start, end, segment.scope(), access)
            : null;
    if (entry == null) {
      entry = loader.load(segment.asSlice(offset, length), access);
    }
    var present = index.pages.leaves();
    // Skip a redundant write, which would invalidate the cache line on other processors.
    if (leaves != present) {
      leaves = present;
    }
    return entry;
  }

  @Override
  public void invalidate(MemorySegment segment) {
    if (segment.isNative() && segment.byteSize() > 0) {
      loader.invalidate(segment.address(), endOf(segment));
    } else if (segment.isNative() && segment.scope().equals(Arena.global().scope())) {
      // A pointer that has not been given its size. To do nothing would leave a stale key.
      Requests.requireUsable("invalidate", segment);
    }
  }

  @Override
  public void flush() {
    loader.invalidate(0, Long.MAX_VALUE);
  }

  @Override
  public Managed manage(MemorySegment segment) {
    Requests.requireUsable("manage", segment);
    return loader.manage(segment, endOf(segment));
  }

  /** An unbounded pointer, as native calls return, reaches to the end of memory. */
  private static long endOf(MemorySegment segment) {
    long end = segment.address() + segment.byteSize();
    return end < segment.address() ? Long.MAX_VALUE : end;
  }

  @Override
  public CacheStats stats() {
    return index.stats();
  }

  @Override
  public long reclaim(long bytes) {
    long freed = index.evict(bytes, "a limit of the domain, device or process");
    // With nothing idle, another thread may be about to make the room.
    return freed > 0 ? freed : index.awaitDropped();
  }

  @Override
  public void close() {
    loader.close();
    registrations.forget(this);
  }

  @Override
  public String toString() {
    return "RegionCache[" + stats() + "]";
  }
}
