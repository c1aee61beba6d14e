package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.DomainStats;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.call.Gate;
import io.pindown.core.internal.diagnosis.Diagnosis;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The registrations of one domain, and the steps that make one: watch the arena, reserve budget,
 * protect, pin, publish. A failed step undoes the earlier ones. No lock is held while the driver
 * works, and it gets a raw address, because a downcall that held the segment would make the arena's
 * close throw.
 */
public final class DomainRegistrations implements SlabRegistrar {
  /** Each round asks for twice the bytes, so this many outlast any cache. */
  private static final int MAX_ROUNDS = 64;

  /** Registrations that a driver could not end. Their memory must never be collected. */
  private static final Set<Registration> STUCK = ConcurrentHashMap.newKeySet();

  private final DeviceState adapter;
  private final DriverDomain driver;
  private final Gate gate;

  private final Leaks leaks;
  private final long budget;

  // No monitor guards these: threads that met at one would park for longer than all the rest takes.
  private final Set<Registration> live = ConcurrentHashMap.newKeySet();
  private final AtomicLong pinnedBytes = new AtomicLong();

  /** What counts against a budget: the pinned bytes, and those of registrations under way. */
  private final AtomicLong reservedBytes = new AtomicLong();

  /** Serves a domain whose calls into the driver pass this gate. */
  public DomainRegistrations(
      DeviceState adapter, DriverDomain driver, Gate gate, Leaks leaks, long budget) {

    this.adapter = adapter;
    this.driver = driver;
    this.gate = gate;

    this.leaks = leaks;
    this.budget = budget;
  }

  /** Returns the device. */
  public DeviceState adapter() {
    return adapter;
  }

  @Override
  public Capabilities capabilities() {
    return adapter.capabilities();
  }

  @Override
  public Registration register(MemorySegment segment, Access access) {
    return register(segment, validate(segment, access, RegisterOptions.defaults()), true);
  }

  @Override
  public Registration registerIfRoom(MemorySegment segment, Access access) {
    return registerOnce(segment, validate(segment, access, RegisterOptions.defaults()), true);
  }

  @Override
  public long budget() {
    return budget;
  }

  /**
   * Registers a validated range of the segment's scope, evicting and retrying at a limit.
   *
   * @param strong false if the arena may be collected, which then revokes the result
   */
  public Registration register(MemorySegment segment, RegionRequest request, boolean strong) {
    long wanted = request.length();
    for (int round = 1; ; round++) {
      long removalsBefore = adapter.removals.get();
      try {
        return registerOnce(segment, request, strong);
      } catch (PindownException e) {
        // If nothing is idle, another thread may have just made the room that was missing.
        boolean retry =
            round < MAX_ROUNDS
                && Reclaimers.canCure(e.reason())
                && adapter.pinnedBytes(request) <= budget
                && (Reclaimers.reclaim(
                        this, e.reason(), e.reason() == Reason.KEY_LIMIT ? 1 : wanted)
                    || adapter.removals.get() != removalsBefore);
        if (!retry) {
          Telemetry.failed(adapter.name(), request.address(), request.length(), e);
          throw e;
        }
        wanted = Math.min(wanted, Long.MAX_VALUE / 2) * 2;
      }
    }
  }

  /** Returns the request for a whole segment, or refuses it. */
  public RegionRequest validate(MemorySegment segment, Access access, RegisterOptions options) {
    try {
      return Requests.validate(adapter, segment, access, options);
    } catch (PindownException e) {
      Telemetry.failed(adapter.name(), segment.address(), segment.byteSize(), e);
      throw e;
    }
  }

  /** Registers as {@link #register(MemorySegment, RegionRequest, boolean)}, but evicts nothing. */
  public Registration registerOnce(MemorySegment segment, RegionRequest request, boolean strong) {
    if (!gate.enter()) {
      throw Requests.refusal(Reason.CLOSED, request, "the domain is closed. Use an open one.");
    }
    try {
      Object timer = Telemetry.startRegistration();
      ArenaWatch watch = watch(segment, request);
      Registration registration = pin(request, watch, strong || watch == null ? segment : null);
      if (watch != null && !watch.add(registration)) {
        registration.revoke(Registration.Death.ARENA_CLOSED);
        throw arenaClosed(request);
      }
      Telemetry.registered(timer, adapter.name(), request);
      return registration;
    } catch (PindownException e) {
      // The kernel's complaint about memory that was just freed would only mislead.
      throw segment.scope().isAlive() ? e : arenaClosed(request);
    } finally {
      gate.leave();
      Reference.reachabilityFence(segment);
    }
  }

  private static @Nullable ArenaWatch watch(MemorySegment segment, RegionRequest request) {
    try {
      return ArenaWatch.cover(
          segment.scope(), request.address(), request.address() + request.length());
    } catch (IllegalStateException e) {
      throw arenaClosed(request);
    }
  }

  private static PindownException arenaClosed(RegionRequest request) {
    return Requests.refusal(
        Reason.ARENA_CLOSED,
        request,
        "its arena was closed meanwhile. Keep the arena open while the memory is in use.");
  }

  private Registration pin(
      RegionRequest request, @Nullable ArenaWatch watch, @Nullable MemorySegment reachable) {
    long bytes = adapter.pinnedBytes(request);
    reserve(request, bytes);
    Region loan = null;
    Protection protection = null;
    Registration registration = null;
    try {
      loan = watch == null || reachable == null ? null : watch.holdPoolBuffer(reachable);
      protection = adapter.prepare(request);
      registration =
          new Registration(this, request, callDriver(request), protection, watch, reachable, loan);
      live.add(registration);
      count(1, bytes);
      return registration;
    } finally {
      if (registration == null) {
        if (protection != null) {
          protection.release();
        }
        if (loan != null) {
          loan.close();
        }
        unreserve(bytes);
      }
    }
  }

  private DriverRegion callDriver(RegionRequest request) {
    try {
      return driver.register(request);
    } catch (ErrnoException e) {
      throw Diagnosis.explain(
          e,
          request,
          adapter.name(),
          capabilities(),
          adapter.regions.sum(),
          adapter.pinnedBytes.sum());
    } catch (PindownException e) {
      throw DriverFailures.inContext("register " + request + " on " + adapter.name(), e);
    } catch (RuntimeException e) {
      throw DriverFailures.wrap("register " + request + " on " + adapter.name(), e);
    }
  }

  private void reserve(RegionRequest request, long bytes) {
    if (budget == Long.MAX_VALUE) {
      return;
    }
    long held = reservedBytes.getAndUpdate(now -> bytes > budget - now ? now : now + bytes);
    if (bytes > budget - held) {
      throw Requests.refusal(
          Reason.BUDGET_LIMIT,
          request,
          "it would pin %s, the domain holds %s, and its budget is %s. Close regions, or raise DomainOptions.maxPinnedBytes."
              .formatted(Sizes.format(bytes), Sizes.format(held), Sizes.format(budget)));
    }
  }

  private void unreserve(long bytes) {
    if (budget != Long.MAX_VALUE) {
      reservedBytes.addAndGet(-bytes);
    }
  }

  void remove(Registration registration) {
    long bytes = adapter.pinnedBytes(registration.request());
    count(-1, -bytes);
    unreserve(bytes);
    adapter.removals.incrementAndGet();
    // Last, so that a close that no longer finds it need not wait for it.
    live.remove(registration);
  }

  private void count(int regions, long bytes) {
    pinnedBytes.addAndGet(bytes);
    adapter.regions.add(regions);
    adapter.pinnedBytes.add(bytes);
  }

  /** Has a cache or pool asked for memory at a limit, and closed with the domain. */
  public void addReclaimable(Reclaimable owner) {
    Reclaimers.add(owner, this);
  }

  @Override
  public void forget(Reclaimable owner) {
    Reclaimers.remove(owner);
  }

  @Override
  public void reportOpen(long count, String what) {
    leaks.reportUntracked(count, what);
  }

  /** Returns the counts. */
  public DomainStats stats() {
    return new Stats(live.size(), pinnedBytes.get());
  }

  /** Closes the caches and pools, and reports and revokes what is left. The gate is closed. */
  public void close() {
    Reclaimers.closeThoseOf(this);
    List<Registration> left = List.copyOf(live);
    leaks.domainClosed(
        left.stream().filter(Registration::isLive).map(Registration::request).toList());
    for (Registration registration : left) {
      if (!registration.revoke(Registration.Death.DOMAIN_CLOSED)) {
        STUCK.add(registration);
      }
    }
  }

  private record Stats(long registrations, long pinnedBytes) implements DomainStats {}
}
