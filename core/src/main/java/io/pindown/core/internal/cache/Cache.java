package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.CacheStats;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.core.internal.region.AbstractRegion;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Reclaimable;
import io.pindown.core.internal.region.Requests;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The registration cache's public face, and its hit.
 *
 * <p>A hit allocates nothing only if the compiler inlines {@link #acquire} into its caller and then
 * removes the handle. So that method must stay small, with one place that makes the handle.
 */
public final class Cache implements RegionCache, Reclaimable {
  private final DomainRegistrations registrations;
  private final EntryIndex index;
  private final PageTable pages;
  private final SlotTable slots;
  private final Loader loader;

  /**
   * {@link #searchOrLoad}, behind a handle that is not a constant and so is never inlined. A
   * program's first calls all miss, and the compiler would otherwise make the miss part of the hit.
   */
  private final MethodHandle searchOrLoad;

  /** Makes an empty cache over a domain's registrations. */
  public Cache(DomainRegistrations registrations, CacheOptions options) {
    this.registrations = registrations;
    this.index = new EntryIndex(options, registrations.device().name());
    this.pages = index.pages;
    this.slots = index.slots;
    this.loader = new Loader(registrations, index, options);
    try {
      MethodType type = MethodType.methodType(Entry.class, MemorySegment.class, Access.class);
      this.searchOrLoad = MethodHandles.lookup().findVirtual(Cache.class, "searchOrLoad", type);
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
    if ((offset | length) < 0 || length > segment.byteSize() - offset) {
      throw outOfBounds(segment.byteSize(), offset, length);
    }
    long start = segment.address() + offset;
    int number = pages.get(start, access);
    SlotChunk chunk = slots.chunkOf(number);
    int slot = SlotTable.slotOf(number);
    int counter =
        mayHit(segment, length, access)
            ? chunk.tryHold(slot, segment, start, length, access)
            : SlotChunk.NO_COUNTER;
    AbstractRegion poolBuffer = null;
    if (counter == SlotChunk.NO_COUNTER) {
      // Only this new slice leaves the method, so the compiler can remove one that the caller made.
      MemorySegment slice = segment.asSlice(offset, length);
      Entry entry = searchOrLoadOutOfLine(slice, access);
      chunk = entry.chunk;
      slot = entry.slot;
      counter = chunk.counterOf(slot);
      poolBuffer = entry.pooled ? holdPoolBuffer(entry, slice) : null;
    }
    try {
      return new CachedRegion(chunk, slot, counter, poolBuffer, segment, offset, length);
    } catch (Throwable e) {
      CachedRegion.release(chunk, slot, counter, poolBuffer);
      throw e;
    }
  }

  private static PindownException outOfBounds(long size, long offset, long length) {
    return new PindownException(
        Reason.OUT_OF_BOUNDS,
        "Cannot acquire %d bytes at offset %d of a segment of %d bytes."
            .formatted(length, offset, size));
  }

  /** What a registration would refuse must not hit: it goes on to the miss, which says why. */
  private static boolean mayHit(MemorySegment segment, long length, Access access) {
    return length > 0
        && !(segment.isReadOnly() && access.includes(Access.LOCAL_WRITE))
        && segment.isAccessibleBy(Thread.currentThread());
  }

  private Entry searchOrLoadOutOfLine(MemorySegment segment, Access access) {
    try {
      return (Entry) searchOrLoad.invokeExact(this, segment, access);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  /** Returns an entry that contains the segment, with a hold for the calling thread. */
  @SuppressWarnings("UnusedMethod") // called through the handle
  private Entry searchOrLoad(MemorySegment segment, Access access) {
    long start = segment.address();
    long end = start + segment.byteSize();
    Entry entry =
        segment.isNative() && 0 <= start && start < end && mayHit(segment, end - start, access)
            ? index.hold(start, end, segment.scope(), access)
            : null;
    return entry != null ? entry : loader.load(segment, access);
  }

  /**
   * Keeps the pool from giving the bytes to another user. If it cannot, this releases the entry.
   */
  private static @Nullable AbstractRegion holdPoolBuffer(Entry entry, MemorySegment segment) {
    try {
      return (AbstractRegion)
          Objects.requireNonNull(entry.registration.watch()).holdPoolBuffer(segment);
    } catch (Throwable e) {
      entry.release();
      throw e;
    }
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
    return freed > 0 ? freed : index.awaitDropped(bytes);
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
