package io.pindown.core.internal.cache;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.RegionCache.Managed;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.region.Requests;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.MemorySegment.Scope;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The cache's misses and invalidations: it registers once for concurrent misses, decides what may
 * be kept, and keeps out of the index whatever was invalidated while the driver worked on it. Its
 * state is guarded by the index's monitor.
 */
final class Loader {
  /** A merge pins again what it joins, so it may cost at most this many times the request. */
  private static final int MERGE_FACTOR = 4;

  /** Never started: an arena that this thread may not use is confined. */
  private static final Thread STRANGER =
      Thread.ofPlatform().inheritInheritableThreadLocals(false).unstarted(() -> {});

  private final DomainRegistrations registry;
  private final Index index;
  private final long mergeLimit;
  private final List<Flight> flights = new ArrayList<>();
  private final IntervalTree<Token> tokens = new IntervalTree<>();
  private long tokensMade;
  private boolean closed;

  Loader(DomainRegistrations registry, Index index, CacheOptions options) {
    this.registry = registry;
    this.index = index;
    this.mergeLimit = Math.min(options.maxBytes(), registry.capabilities().maxRegionLength());
  }

  /** Returns an entry for the segment, with a hold for the calling thread. */
  Entry load(MemorySegment segment, Access access) {
    RegionRequest request = registry.validate(segment, access, RegisterOptions.defaults());
    long start = request.address();
    long end = start + request.length();
    Scope scope = segment.scope();
    while (true) {
      Flight flight;
      boolean mine;
      synchronized (index) {
        if (closed) {
          throw Requests.refusal(
              Reason.CLOSED, request, "the cache or its domain is closed. Use an open one.");
        }
        // Under the monitor the index has no dropped entry, so this hold cannot come to revoke.
        Entry entry = index.hold(start, end, scope, access);
        if (entry != null) {
          return entry;
        }
        Flight ahead = flightFor(start, end, scope, access);
        mine = ahead == null;
        flight = ahead != null ? ahead : takeOff(start, end, scope, access);
      }
      if (mine) {
        return fly(flight, segment, request);
      }
      flight.landed.join();
    }
  }

  private @Nullable Flight flightFor(long start, long end, Scope scope, Access access) {
    for (Flight flight : flights) {
      if (flight.contains(start, end) && flight.access == access && flight.scope.equals(scope)) {
        return flight;
      }
    }
    return null;
  }

  /**
   * Lists a miss as under way, and widens a local-only one over the idle entries that it overlaps;
   * a held one would stay, and be pinned twice. It never rounds: bytes that nobody registered may
   * belong to a later allocation, which the arena frees before it tells us.
   */
  private Flight takeOff(long start, long end, Scope scope, Access access) {
    long from = start;
    long to = end;
    if (!access.isRemote()) {
      for (Entry entry : index.keptOverlapping(start, end, scope, access)) {
        if (entry.registration.watch() != null && entry.seat().isIdle()) {
          from = Math.min(from, entry.start);
          to = Math.max(to, entry.end);
        }
      }
    }
    boolean worthIt = (to - from) / MERGE_FACTOR <= end - start && to - from <= mergeLimit;
    Flight flight =
        worthIt ? new Flight(from, to, scope, access) : new Flight(start, end, scope, access);
    flights.add(flight);
    return flight;
  }

  private Entry fly(Flight flight, MemorySegment segment, RegionRequest request) {
    List<Entry> superseded = new ArrayList<>();
    List<Entry> evicted = new ArrayList<>();
    try {
      Registration registration = register(flight, segment, request);
      synchronized (index) {
        if (!flights.remove(flight)) {
          return index.addPrivate(registration, flight.scope);
        }
        boolean mayKeep = mayKeep(registration, segment);
        if (mayKeep && !flight.access.isRemote()) {
          supersede(registration.request(), flight.scope, superseded);
        }
        return index.add(registration, flight.scope, mayKeep, evicted);
      }
    } finally {
      synchronized (index) {
        flights.remove(flight);
      }
      flight.landed.complete(true);
      index.settle(superseded);
      settleEvicted(evicted, "the cache's bounds");
    }
  }

  private Registration register(Flight flight, MemorySegment segment, RegionRequest request) {
    long length = flight.end - flight.start;
    if (length > request.length()) {
      try {
        return registry.registerForCacheIfRoom(
            segment, new RegionRequest(flight.start, length, request.access(), request.options()));
      } catch (PindownException _) {
        // A merge is only a saving: the exact request may still succeed.
      }
    }
    return registry.registerForCache(segment, request);
  }

  private boolean mayKeep(Registration registration, MemorySegment segment) {
    if (registration.watch() == null) {
      return tokens.containing(
              segment.address(), segment.address() + segment.byteSize(), segment, (_, _) -> true)
          != null;
    }
    // A confined arena frees its first allocation before it tells us, when a peer could write to
    // it.
    Access access = registration.access();
    boolean peersWrite =
        access.includes(Access.REMOTE_WRITE) || access.includes(Access.REMOTE_ATOMIC);
    return !peersWrite || segment.isAccessibleBy(STRANGER);
  }

  private void supersede(RegionRequest by, Scope scope, List<Entry> superseded) {
    long end = by.address() + by.length();
    for (Entry entry : index.keptOverlapping(by.address(), end, scope, by.access())) {
      if (by.address() <= entry.start && entry.end <= end) {
        index.drop(entry);
        superseded.add(entry);
      }
    }
  }

  /** Revokes what the index evicted, and returns its length. */
  long settleEvicted(List<Entry> evicted, String cause) {
    index.settle(evicted);
    long bytes = 0;
    for (Entry entry : evicted) {
      bytes += entry.length();
      Telemetry.evicted(registry.device().name(), entry.registration.request(), cause);
    }
    return bytes;
  }

  void invalidate(long start, long end) {
    List<Entry> dropped;
    synchronized (index) {
      flights.removeIf(flight -> flight.overlaps(start, end));
      dropped = index.removeOverlapping(start, end);
    }
    index.settle(dropped);
  }

  Managed manage(MemorySegment segment, long end) {
    synchronized (index) {
      if (closed) {
        throw new PindownException(
            Reason.CLOSED,
            "Cannot manage memory: the cache or its domain is closed. Use an open one.");
      }
      Token token = new Token(segment, end, tokensMade++);
      tokens.add(token);
      return token;
    }
  }

  void close() {
    synchronized (index) {
      closed = true;
    }
    invalidate(0, Long.MAX_VALUE);
  }

  /** A registration that is under way. Its range is the merged one, which may yet be given up. */
  private static final class Flight extends IntervalTree.Range {
    final Scope scope;
    final Access access;
    final CompletableFuture<Boolean> landed = new CompletableFuture<>();

    Flight(long start, long end, Scope scope, Access access) {
      super(start, end, 0);
      this.scope = scope;
      this.access = access;
    }
  }

  private final class Token extends IntervalTree.Range implements Managed {
    /** Keeps the memory reachable; null once closed. */
    private @Nullable MemorySegment segment;

    Token(MemorySegment segment, long end, long serial) {
      super(segment.address(), end, serial);
      this.segment = segment;
    }

    @Override
    public synchronized void close() {
      if (segment != null) {
        synchronized (index) {
          tokens.remove(this);
        }
        invalidate(start, end);
        segment = null;
      }
    }
  }
}
