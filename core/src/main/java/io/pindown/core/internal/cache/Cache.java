package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.CacheStats;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Reclaimable;
import io.pindown.core.internal.region.Requests;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.UndeclaredThrowableException;
import org.jspecify.annotations.Nullable;

/**
 * The registration cache's front: the hit.
 *
 * <p>{@link #acquire} must stay small enough to be inlined into its caller, with one place that
 * makes the handle, or the compiler can no longer remove that allocation.
 */
public final class Cache implements RegionCache, Reclaimable {
  private final DomainRegistrations registry;
  private final Index index;
  private final @Nullable PageHints[] hints;
  private final Loader loader;

  /** The table of the first rights to be cached; most caches have no others. Set racily, once. */
  private @Nullable PageHints usual;

  /**
   * {@link #search}, behind a handle that is no constant and so is never inlined. A program's first
   * calls all miss, and the compiler would otherwise make them part of the hit.
   */
  private final MethodHandle search;

  /** Makes an empty cache over a domain's registrations. */
  public Cache(DomainRegistrations registry, CacheOptions options) {
    this.registry = registry;
    this.index = new Index(options);
    this.hints = index.hints;
    this.loader = new Loader(registry, index, options);
    try {
      MethodType type = MethodType.methodType(Seat.class, MemorySegment.class, Access.class);
      this.search = MethodHandles.lookup().findVirtual(Cache.class, "search", type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("The cache's own method is missing", e);
    }
  }

  @Override
  public Region acquire(MemorySegment segment, Access access) {
    PageHints table = usual;
    if (table == null || table.access != access) {
      table = hints[access.bits()];
    }
    Seat seat = table == null ? null : table.get(segment.address());
    int cell = seat == null ? Seat.NONE : hold(seat, segment, access);
    if (seat == null || cell == Seat.NONE) {
      seat = searchOutOfLine(segment, access);
      cell = Seat.HOME;
    }
    return new CachedRegion(seat, cell, segment);
  }

  private static int hold(Seat seat, MemorySegment segment, Access access) {
    long start = segment.address();
    // The scope comes last: reading a weak reference makes the compiler load the rest again.
    if (start < seat.start
        || segment.byteSize() > seat.end - start
        || !isValid(segment, access)
        || !seat.serves(segment.scope())) {
      return Seat.NONE;
    }
    // The home thread has registered this scope, so it is not confined to another.
    if (seat.isAtHome()) {
      return seat.holdKept(Seat.HOME) ? Seat.HOME : Seat.NONE;
    }
    int cell = seat.rowCell();
    return segment.isAccessibleBy(Thread.currentThread()) && seat.holdKept(cell) ? cell : Seat.NONE;
  }

  /** What a registration would refuse, a hit refuses too: it falls through to the validation. */
  private static boolean isValid(MemorySegment segment, Access access) {
    return segment.byteSize() > 0 && !(segment.isReadOnly() && access.includes(Access.LOCAL_WRITE));
  }

  private Seat searchOutOfLine(MemorySegment segment, Access access) {
    try {
      return (Seat) search.invokeExact(this, segment, access);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new UndeclaredThrowableException(e);
    }
  }

  @SuppressWarnings("UnusedMethod") // called through the handle
  private Seat search(MemorySegment segment, Access access) {
    Entry entry = holdUnhinted(segment, access);
    if (entry == null) {
      entry = loader.load(segment, access);
      if (usual == null) {
        usual = hints[access.bits()];
      }
    }
    return entry.seat();
  }

  private @Nullable Entry holdUnhinted(MemorySegment segment, Access access) {
    long start = segment.address();
    long end = start + segment.byteSize();
    Scope scope = segment.scope();
    return segment.isNative()
            && start < end
            && isValid(segment, access)
            && segment.isAccessibleBy(Thread.currentThread())
        ? index.hold(start, end, scope, access)
        : null;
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
    long freed =
        loader.settleEvicted(index.evict(bytes), "a limit of the domain, device or process");
    if (freed == 0) {
      // Settling an entry that another thread is deregistering waits for that to be done.
      for (Entry entry : index.leaving) {
        entry.settle();
        freed += entry.length();
      }
    }
    return freed;
  }

  @Override
  public void close() {
    loader.close();
    registry.forget(this);
  }

  @Override
  public String toString() {
    return "RegionCache[" + stats() + "]";
  }
}
