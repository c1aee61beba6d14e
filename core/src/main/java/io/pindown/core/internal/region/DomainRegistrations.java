package io.pindown.core.internal.region;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.DomainStats;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RegisterOptions;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.call.Gate;
import io.pindown.core.internal.diagnosis.Diagnosis;
import io.pindown.core.internal.region.Registration.Death;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The registrations of one domain, and the steps that make one: watch the arena, reserve budget,
 * protect from fork, pin, publish. Whatever a step throws, the earlier ones are undone. No lock is
 * held while the driver works. It gets a raw address, because a native call that held the segment
 * would make the arena's close throw.
 */
public final class DomainRegistrations implements SlabRegistrar {
  /** Registrations that outlived their domain. Their memory must not be collected. */
  private static final Set<Registration> STUCK = ConcurrentHashMap.newKeySet();

  /** Who a registration is made for. */
  private enum Owner {
    /** A user's own region, which keeps its memory reachable and a pool's buffer allocated. */
    CALLER,
    /** A pool's slab, which stays reachable. The pool reports its own leaks. */
    POOL,
    /** A cache's entry. It keeps nothing alive, so an automatic arena may end and revoke it. */
    CACHE
  }

  private final DeviceState device;
  private final DriverDomain driver;
  private final Gate gate;
  private final Leaks leaks;
  private final long budget;
  private final Reclaimers reclaimers;

  // No monitor guards these: threads that met at one would park for longer than all the rest takes.
  private final Set<Registration> live = ConcurrentHashMap.newKeySet();
  private final AtomicLong pinnedBytes = new AtomicLong();

  /** What counts against a budget: the pinned bytes, and those of registrations under way. */
  private final AtomicLong reservedBytes = new AtomicLong();

  /** Serves a domain whose calls into the driver pass this gate. */
  public DomainRegistrations(
      DeviceState device, DriverDomain driver, Gate gate, Leaks leaks, long budget) {
    this.device = device;
    this.driver = driver;
    this.gate = gate;
    this.leaks = leaks;
    this.budget = budget;
    this.reclaimers = device.reclaimers.newDomain();
  }

  /** Returns the device. */
  public DeviceState device() {
    return device;
  }

  @Override
  public Capabilities capabilities() {
    return device.capabilities();
  }

  @Override
  public long budget() {
    return budget;
  }

  /** Does {@code Domain.register} for a segment. */
  public Region newRegion(MemorySegment segment, Access access, RegisterOptions options) {
    RegionRequest request = validate(segment, access, options);
    return firstHandle(registerOrEvict(segment, request, Owner.CALLER), segment);
  }

  /** Does {@code Domain.register} for a dma-buf, which pins no host memory of this process. */
  public Region newRegion(DmaBuf buffer, Access access) {
    Registration registration;
    try {
      RegionRequest request = Requests.validate(device, buffer, access);
      registration = reclaimers.retry(request.length(), () -> register(buffer, request), e -> e);
    } catch (PindownException e) {
      Telemetry.failed(device.name(), buffer.offset(), buffer.length(), e);
      throw e;
    }
    return firstHandle(registration, null);
  }

  private Region firstHandle(Registration registration, @Nullable MemorySegment segment) {
    try {
      return leaks.track(new DirectRegion(registration, segment));
    } catch (Throwable e) {
      registration.revoke();
      throw e;
    }
  }

  @Override
  public Registration register(MemorySegment slab, Access access) {
    return registerOrEvict(slab, validate(slab, access, RegisterOptions.defaults()), Owner.POOL);
  }

  @Override
  public Registration registerIfRoom(MemorySegment slab, Access access) {
    return register(slab, validate(slab, access, RegisterOptions.defaults()), Owner.POOL);
  }

  /** Registers a validated range of the segment's scope for a cache, evicting at a limit. */
  public Registration registerForCache(MemorySegment segment, RegionRequest request) {
    return registerOrEvict(segment, request, Owner.CACHE);
  }

  /** Registers as {@link #registerForCache} does, but evicts nothing. */
  public Registration registerForCacheIfRoom(MemorySegment segment, RegionRequest request) {
    return register(segment, request, Owner.CACHE);
  }

  /** Returns the request for a whole segment, or refuses it. */
  public RegionRequest validate(MemorySegment segment, Access access, RegisterOptions options) {
    try {
      return Requests.validate(device, segment, access, options);
    } catch (PindownException e) {
      Telemetry.failed(device.name(), segment.address(), segment.byteSize(), e);
      throw e;
    }
  }

  /**
   * Has the driver create something, such as a queue or a connection. At a limit it frees idle
   * registrations and calls the driver again. What the driver throws comes out as a {@link
   * PindownException} that names the cause: the rdma cgroup, say, or the loss of the device.
   *
   * @param operation follows "Cannot", such as "create an endpoint"
   * @param create leaves nothing behind if it fails
   */
  public <T> T withReclaim(String operation, Supplier<T> create) {
    return device.withReclaim(reclaimers, operation, create);
  }

  private Registration registerOrEvict(MemorySegment segment, RegionRequest request, Owner owner) {
    UnfinishedRevocations.retry();
    try {
      if (device.pinnedBytes(request) > budget) {
        // No eviction can help.
        return register(segment, request, owner);
      }
      return reclaimers.retry(
          request.length(),
          () -> register(segment, request, owner),
          e -> diagnosis().withMappingsCounted(e, request));
    } catch (PindownException e) {
      Telemetry.failed(device.name(), request.address(), request.length(), e);
      throw e;
    }
  }

  private Registration register(MemorySegment segment, RegionRequest request, Owner owner) {
    enter(request);
    Registration registration = null;
    boolean done = false;
    try {
      Object timer = Telemetry.startRegistration();
      ArenaWatch watch = watch(segment, request);
      registration = new Registration(this, request, null, watch);
      registration.reservedBytes = reserve(request);
      if (owner != Owner.CACHE || watch == null) {
        registration.reachable = segment;
      }
      if (owner == Owner.CALLER && watch != null) {
        registration.poolHold = watch.holdPoolBuffer(segment);
      }
      if (owner == Owner.POOL) {
        registration.needsClosing = false;
      }
      // Protect first: a fork between the two steps would otherwise share the pages again.
      registration.protection = device.protectFromFork(request);
      device.breakCopyOnWrite(request);
      pin(registration, null);
      if (watch != null && !watch.add(registration)) {
        throw arenaClosed(request);
      }
      Telemetry.registered(timer, device.name(), request);
      done = true;
      return registration;
    } catch (PindownException e) {
      // The kernel's complaint about memory that was just freed would only mislead.
      throw segment.scope().isAlive() ? e : arenaClosed(request);
    } finally {
      leave(done ? null : registration);
      Reference.reachabilityFence(segment);
    }
  }

  private Registration register(DmaBuf buffer, RegionRequest request) {
    Registration registration = new Registration(this, request, buffer, null);
    enter(registration);
    boolean done = false;
    try {
      Object timer = Telemetry.startRegistration();
      pin(registration, buffer);
      Telemetry.registered(timer, device.name(), request);
      done = true;
      return registration;
    } finally {
      leave(done ? null : registration);
    }
  }

  private void enter(Object what) {
    if (!gate.enter()) {
      throw new PindownException(
          Reason.CLOSED, "Cannot register " + what + ": the domain is closed. Use an open one.");
    }
  }

  private void leave(@Nullable Registration failed) {
    try {
      if (failed != null) {
        failed.revoke();
      }
    } finally {
      gate.leave();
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

  /** Gets the keys from the driver, and adds the registration to the domain. */
  private void pin(Registration registration, @Nullable DmaBuf buffer) {
    RegionRequest request = registration.request();
    requireDevice(registration);
    try {
      registration.attach(
          buffer == null
              ? driver.register(request)
              : driver.registerDmaBuf(buffer, request.access()));
    } catch (RuntimeException | LinkageError e) {
      throw device.explainIfLost("register " + registration, explain(e, registration, buffer));
    }
    count(1, registration.reservedBytes);
    registration.counted = true;
    live.add(registration);
    registration.listedInDomain = true;
    // A loss that was reported during the driver's call has not found this registration.
    requireDevice(registration);
  }

  private void requireDevice(Registration registration) {
    if (device.isLost()) {
      throw device.lostFailure("register " + registration);
    }
  }

  private PindownException explain(
      Throwable thrown, Registration registration, @Nullable DmaBuf buffer) {
    String operation = "register " + registration + " on " + device.name();
    return switch (thrown) {
      case ErrnoException e when buffer != null -> diagnosis().explain(e, operation, buffer);
      case ErrnoException e -> diagnosis().explain(e, registration.request());
      case PindownException e -> DriverFailures.inContext(operation, e);
      default -> DriverFailures.wrap(operation, thrown);
    };
  }

  private Diagnosis diagnosis() {
    return new Diagnosis(
        device.name(), capabilities(), device.regions.get(), device.pinnedBytes.get());
  }

  /** Returns the bytes that it reserved. */
  private long reserve(RegionRequest request) {
    long bytes = device.pinnedBytes(request);
    if (budget == Long.MAX_VALUE) {
      return bytes;
    }
    long held = reservedBytes.getAndUpdate(now -> bytes > budget - now ? now : now + bytes);
    if (bytes > budget - held) {
      throw Requests.refusal(
          Reason.BUDGET_LIMIT,
          request,
          "it would pin %s, the domain holds %s, and its budget is %s. Close regions, or raise DomainOptions.maxPinnedBytes."
              .formatted(Sizes.format(bytes), Sizes.format(held), Sizes.format(budget)));
    }
    return bytes;
  }

  /** Takes a registration out of the totals. It may be repeated, under that one's monitor. */
  void remove(Registration registration) {
    if (budget != Long.MAX_VALUE) {
      reservedBytes.addAndGet(-registration.reservedBytes);
    }
    if (registration.counted) {
      count(-1, -registration.reservedBytes);
      reclaimers.countRemoval();
    }
    registration.reservedBytes = 0;
    registration.counted = false;
    // Last, so that a close that no longer finds it need not wait for it.
    live.remove(registration);
  }

  private void count(int regions, long bytes) {
    pinnedBytes.addAndGet(bytes);
    device.regions.addAndGet(regions);
    device.pinnedBytes.addAndGet(bytes);
  }

  /** Has a cache or pool asked for memory at a limit, and closed with the domain. */
  public void addReclaimable(Reclaimable owner) {
    try {
      reclaimers.add(owner);
    } catch (Throwable e) {
      owner.close();
      throw e;
    }
  }

  @Override
  public void forget(Reclaimable owner) {
    reclaimers.remove(owner);
  }

  @Override
  public void reportOpen(long count, String what) {
    leaks.reportUntracked(count, what);
  }

  /** Returns the counts. */
  public DomainStats stats() {
    return new Stats(live.size(), pinnedBytes.get());
  }

  /** Revokes every key, since the device is lost. */
  public void deviceLost() {
    Cleanup.forEach("revoke a key", live, registration -> registration.revoke(Death.DEVICE_LOST));
  }

  /** Lets go of what the closed domains of a lost device could not deregister. */
  public static void releaseStuck(DeviceState lost) {
    STUCK.removeIf(stuck -> stuck.device() == lost && stuck.revoke(Death.DEVICE_LOST));
  }

  /**
   * Closes the caches and pools, and reports and revokes what is left. The gate is closed. It may
   * be repeated.
   */
  public void close() {
    reclaimers.closeAll();
    Cleanup.run("report leaks", this, DomainRegistrations::reportLeaks);
    Cleanup.forEach("revoke a key", live, DomainRegistrations::revokeForGood);
    for (Registration left = UnfinishedRevocations.retry();
        left != null;
        left = left.olderUnfinished) {
      if (left.isOf(this)) {
        revokeForGood(left);
      }
    }
  }

  private void reportLeaks() {
    leaks.domainClosed(live.stream().filter(left -> left.isLive() && left.needsClosing).toList());
  }

  private static void revokeForGood(Registration registration) {
    if (!registration.revoke(Death.DOMAIN_CLOSED)) {
      registration.driverDomainClosed();
      STUCK.add(registration);
    }
  }

  private record Stats(long registrations, long pinnedBytes) implements DomainStats {}
}
