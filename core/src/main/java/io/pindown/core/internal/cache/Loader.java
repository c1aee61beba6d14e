package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RegionCache.Managed;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.cache.Entry.State;
import io.pindown.core.internal.region.ArenaWatch;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Registrar;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.region.Requests;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The cache's misses and invalidations. It registers once for concurrent misses of the same bytes,
 * and decides which registrations may be cached. One whose range was invalidated while the driver
 * worked on it serves only its own caller. The index's monitor guards this class too.
 */
final class Loader {
  /** A merge pins again what it joins, so it may cost at most this many times the request. */
  private static final int MERGE_FACTOR = 4;

  private final Registrar registrar;
  private final EntryIndex index;
  private final MappingBudget mappings;
  private final long mergeLimit;
  private final boolean sharedKeys;
  private final IntervalTree<PendingMiss> pending = new IntervalTree<>();
  private final IntervalTree<ManagedRange> managed = new IntervalTree<>();
  private boolean closed;

  Loader(DomainRegistrations registrations, EntryIndex index, CacheOptions options) {
    this.index = index;
    this.sharedKeys = options.sharedKeys();
    this.registrar = new Registrar(registrations, options.name().orElseThrow(), sharedKeys, true);
    this.mappings = new MappingBudget(index);
    this.mergeLimit = Math.min(options.maxBytes(), registrations.capabilities().maxRegionLength());
  }

  /** Returns an entry for the segment, with a hold for the calling thread. */
  Entry load(MemorySegment segment, Access access) {
    RegionRequest request = registrar.validate(segment, access, RegisterOptions.defaults());
    long start = request.address();
    long end = start + request.length();
    Scope scope = segment.scope();
    while (true) {
      PendingMiss earlier;
      PendingMiss miss;
      synchronized (index) {
        if (closed) {
          throw Requests.refusal(
              Reason.CLOSED, request, "the cache or its domain is closed. Use an open one.");
        }
        // No entry can be dropped under the monitor, so this search cannot come to revoke one.
        Entry entry = index.hold(start, end, scope, access);
        if (entry != null) {
          return entry;
        }
        earlier =
            pending.containing(
                start,
                end,
                scope,
                (other, own) -> other.access == access && other.scope.equals(own));
        miss = earlier != null ? earlier : begin(start, end, scope, access);
      }
      if (earlier == null) {
        return complete(miss, segment, request);
      }
      // It waits through interrupts, as the registration that it saves would.
      earlier.done.join();
    }
  }

  /**
   * Lists a miss as pending. Unless peers get its key, it is widened over the idle entries that it
   * overlaps, to replace them; an entry in use would stay, and be pinned twice. A range is never
   * rounded to pages: the added bytes could belong to a later allocation, which the arena frees
   * before it tells us.
   */
  private PendingMiss begin(long start, long end, Scope scope, Access access) {
    long from = start;
    long to = end;
    if (!peersGetEntrysKey(access)) {
      for (Entry entry : index.cachedOverlapping(start, end, scope, access)) {
        if (entry.registration.watch() != null && entry.isIdle()) {
          from = Math.min(from, entry.start);
          to = Math.max(to, entry.end);
        }
      }
    }
    boolean merges = (to - from) / MERGE_FACTOR <= end - start && to - from <= mergeLimit;
    PendingMiss miss = new PendingMiss(merges ? from : start, merges ? to : end, scope, access);
    pending.add(miss);
    return miss;
  }

  /** Registers for a pending miss and adds the entry. Whatever is thrown, the miss is ended. */
  private Entry complete(PendingMiss miss, MemorySegment segment, RegionRequest request) {
    Registration registration = null;
    Entry entry = null;
    try {
      try {
        registration = register(miss, segment, request);
        entry = add(miss, registration);
        index.hints.add(entry.slot());
      } finally {
        synchronized (index) {
          pending.remove(miss);
        }
        miss.done.complete(null);
        index.revokeDropped(miss.replaced);
        index.revokeEvicted(miss.evicted, "the cache's bounds");
      }
      return entry;
    } catch (Throwable e) {
      if (entry != null) {
        entry.release();
      } else if (registration != null) {
        registration.revoke();
      }
      throw e;
    }
  }

  private Registration register(PendingMiss miss, MemorySegment segment, RegionRequest request) {
    if (miss.length() > request.length()) {
      RegionRequest merged =
          new RegionRequest(
              miss.start,
              miss.length(),
              request.access(),
              request.options(),
              request.keyAccess(),
              request.inArena());
      try {
        return registrar.register(segment, merged);
      } catch (PindownException _) {
        // A merge is only a saving: the exact request may still succeed.
      }
    }
    return registrar.registerOrEvict(segment, request);
  }

  private Entry add(PendingMiss miss, Registration registration) {
    ArenaWatch watch = registration.watch();
    long start = registration.request().address();
    long end = start + registration.request().length();
    boolean mayCache =
        (watch == null ? isManaged(start, end) : mayStayIdle(watch, miss.access))
            && (!registration.splitsMappings() || mappings.makeRoom());
    synchronized (index) {
      boolean inManagedRange = watch == null && isManaged(start, end);
      // Without a watch the registration keeps the segment, so a weak reference to its scope stays.
      WeakReference<Scope> scope =
          watch != null ? watch : inManagedRange ? Slot.MANAGED : new WeakReference<>(miss.scope);
      if (miss.invalidated) {
        return index.add(registration, scope, State.REMOVED, miss.evicted);
      }
      if (!mayCache || (watch == null && !inManagedRange)) {
        return index.add(registration, scope, State.WHILE_HELD, miss.evicted);
      }
      if (!peersGetEntrysKey(miss.access)) {
        dropContained(start, end, miss);
      }
      return index.add(registration, scope, State.CACHED, miss.evicted);
    }
  }

  private boolean isManaged(long start, long end) {
    synchronized (index) {
      return managed.containing(start, end, this, (_, _) -> true) != null;
    }
  }

  private boolean peersGetEntrysKey(Access access) {
    return sharedKeys && access.isRemote();
  }

  /** A pool gives the bytes to their next user, whom the peers of a shared key must not reach. */
  private boolean mayStayIdle(ArenaWatch watch, Access access) {
    return !(watch.isPooled() && peersGetEntrysKey(access));
  }

  private void dropContained(long start, long end, PendingMiss miss) {
    for (Entry entry : index.cachedOverlapping(start, end, miss.scope, miss.access)) {
      if (start <= entry.start && entry.end <= end) {
        miss.replaced.add(entry);
        index.drop(entry);
      }
    }
  }

  /** Drops what overlaps the range, and returns once the idle part of that is deregistered. */
  void invalidate(long start, long end) {
    List<Entry> dropped;
    synchronized (index) {
      List<PendingMiss> misses = new ArrayList<>();
      pending.collectOverlapping(start, end, misses);
      for (PendingMiss miss : misses) {
        miss.invalidated = true;
        pending.remove(miss);
      }
      dropped = index.dropOverlapping(start, end);
    }
    index.revokeDropped(dropped);
  }

  Managed manage(MemorySegment segment, long end) {
    synchronized (index) {
      if (closed) {
        throw new PindownException(
            Reason.CLOSED,
            "Cannot manage memory: the cache or its domain is closed. Use an open one.");
      }
      ManagedRange range = new ManagedRange(segment, end);
      managed.add(range);
      return range;
    }
  }

  void close() {
    synchronized (index) {
      closed = true;
    }
    invalidate(0, Long.MAX_VALUE);
    mappings.close();
  }

  private final class ManagedRange extends IntervalTree.Node<ManagedRange> implements Managed {
    /** Keeps the memory reachable; null once closed. */
    private @Nullable MemorySegment segment;

    ManagedRange(MemorySegment segment, long end) {
      super(segment.address(), end);
      this.segment = segment;
    }

    @Override
    public synchronized void close() {
      if (segment != null) {
        synchronized (index) {
          managed.remove(this);
        }
        invalidate(start, end);
        segment = null;
      }
    }
  }
}
