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
import io.pindown.core.internal.telemetry.DomainMonitor;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.core.management.DomainMXBean;
import io.pindown.core.management.LiveRegion;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The registrations of one domain, and the steps that make one: watch the arena, reserve budget,
 * protect from fork, pin, publish. Whatever a step throws, the earlier ones are undone. No lock is
 * held while the driver works. It gets a raw address, because a native call that held the segment
 * would make the arena's close throw.
 */
public final class DomainRegistrations {
  /** The owner of a registration that no pool or cache made. */
  private static final String DIRECT = "register";

  private final DeviceState device;
  private final DomainMonitor monitor;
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

  /**
   * Finds what failed before it was added to the set. It is made early, as a close needs no heap.
   */
  private final Consumer<Registration> revokeIfOwn = this::revokeIfOwn;

  /** The remote keys that {@link #endKey} can find: all but those of a software device's table. */
  final Map<Long, RemoteKey> keysByValue = new ConcurrentHashMap<>();

  /** Serves a domain whose calls into the driver pass this gate. */
  public DomainRegistrations(
      DeviceState device,
      DriverDomain driver,
      Gate gate,
      Leaks leaks,
      DomainMonitor monitor,
      long budget) {
    this.device = device;
    this.driver = driver;
    this.gate = gate;
    this.leaks = leaks;
    this.monitor = monitor;
    this.budget = budget;
    this.reclaimers = device.reclaimers.newDomain();
    if (capabilities().keys() == Capabilities.Keys.WINDOW) {
      reclaimers.add(new IdleWindows());
    }
  }

  /** Returns the device. */
  public DeviceState device() {
    return device;
  }

  /** Returns the device's limits. */
  public Capabilities capabilities() {
    return device.capabilities();
  }

  /** Returns the tracker of regions that are never closed. */
  public Leaks leaks() {
    return leaks;
  }

  /** Returns what shows the domain and its parts. */
  public DomainMonitor monitor() {
    return monitor;
  }

  /** Returns the most bytes that the domain may pin. */
  public long budget() {
    return budget;
  }

  /** Does {@code Domain.register} for a segment. */
  public Region newRegion(MemorySegment segment, Access access, RegisterOptions options) {
    RegionRequest request = validate(segment, access, options, false);
    return firstHandle(registerOrEvict(segment, request, DIRECT, false), segment);
  }

  /** Does {@code Domain.register} for a dma-buf, which pins no host memory of this process. */
  public Region newRegion(DmaBuf buffer, Access access) {
    Registration registration;
    try {
      RegionRequest request = Requests.validate(device, buffer, access);
      registration = evictUntil(request.length(), () -> register(buffer, request));
    } catch (PindownException e) {
      Telemetry.failed(device.name(), buffer.offset(), buffer.length(), e);
      throw e;
    }
    return firstHandle(registration, null);
  }

  private Region firstHandle(Registration registration, @Nullable MemorySegment segment) {
    try {
      return leaks.track(registration.newHandle(segment));
    } catch (Throwable e) {
      registration.revoke();
      throw e;
    }
  }

  /** Returns the request for a whole segment, or refuses it. */
  public RegionRequest validate(
      MemorySegment segment, Access access, RegisterOptions options, boolean sharedKeys) {
    try {
      return Requests.validate(device, segment, access, options, sharedKeys);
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

  /** Makes an attempt that needs about this many bytes. At a limit it evicts, and tries again. */
  <T> T evictUntil(long bytes, Supplier<T> attempt) {
    return reclaimers.retry(bytes, attempt, e -> e);
  }

  /**
   * Revokes the key that a peer's send with invalidate named, if the device has not. Its region
   * stays open, and gets a new key when one is next asked for. A shared or unknown key is left
   * alone. Call it with no lock held.
   */
  public void endKey(long remoteKey) {
    RemoteKey key = keysByValue.get(remoteKey);
    if (key != null) {
      key.keys.revokeInvalidated(key);
    }
  }

  /** Registers as {@link #register} does. At a limit it evicts, and tries again. */
  public Registration registerOrEvict(
      MemorySegment segment, RegionRequest request, String owner, boolean forCache) {
    retryFailedRevocations();
    try {
      if (device.pinnedBytes(request) > budget) {
        // No eviction can help.
        return register(segment, request, owner, forCache);
      }
      return reclaimers.retry(
          request.length(),
          () -> register(segment, request, owner, forCache),
          e -> diagnosis().withMappingsCounted(e, request));
    } catch (PindownException e) {
      Telemetry.failed(device.name(), request.address(), request.length(), e);
      throw e;
    }
  }

  /**
   * Registers a validated range in the segment's scope. The caller revokes the result, which keeps
   * the memory reachable until then unless it is for a cache.
   */
  public Registration register(
      MemorySegment segment, RegionRequest request, String owner, boolean forCache) {
    return whileOpen(request, () -> registerInScope(segment, request, owner, forCache));
  }

  private Registration registerInScope(
      MemorySegment segment, RegionRequest request, String owner, boolean forCache) {
    Registration registration = null;
    boolean done = false;
    try {
      Object timer = Telemetry.startRegistration();
      ArenaWatch watch = watch(segment, request);
      registration = new Registration(this, owner, request, null, watch);
      registration.prepare(segment, forCache);
      pin(registration);
      if (watch != null && !watch.add(registration)) {
        throw arenaClosed(request);
      }
      Telemetry.registered(timer, monitor, registration);
      done = true;
      return registration;
    } catch (PindownException e) {
      // The kernel's complaint about memory that was just freed would only mislead.
      throw segment.scope().isAlive() ? e : arenaClosed(request);
    } finally {
      if (!done && registration != null) {
        registration.revoke();
      }
      Reference.reachabilityFence(segment);
    }
  }

  private Registration register(DmaBuf buffer, RegionRequest request) {
    Registration registration = new Registration(this, DIRECT, request, buffer, null);
    return whileOpen(
        registration,
        () -> {
          try {
            Object timer = Telemetry.startRegistration();
            pin(registration);
            Telemetry.registered(timer, monitor, registration);
            return registration;
          } catch (Throwable e) {
            registration.revoke();
            throw e;
          }
        });
  }

  private Registration whileOpen(Object what, Supplier<Registration> register) {
    return gate.pass(
        register,
        () -> {
          throw new PindownException(
              Reason.CLOSED,
              "Cannot register " + what + ": the domain is closed. Use an open one.");
        });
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

  private void pin(Registration registration) {
    requireDevice(registration);
    registration.pin();
    // A loss that was reported during the driver's call has not found this registration.
    requireDevice(registration);
  }

  /** Calls the driver, and explains its failure. */
  DriverRegion registerWithDriver(RegionRequest request, @Nullable DmaBuf buffer) {
    try {
      return buffer == null ? driver.register(request) : driver.registerDmaBuf(buffer, request);
    } catch (RuntimeException | LinkageError e) {
      String operation = "register " + Requests.describe(request, buffer);
      throw device.explainIfLost(
          operation, explain(e, operation + " on " + device.name(), request, buffer));
    }
  }

  private void requireDevice(Registration registration) {
    if (device.isLost()) {
      throw device.lostFailure("register " + registration);
    }
  }

  private PindownException explain(
      Throwable thrown, String operation, RegionRequest request, @Nullable DmaBuf buffer) {
    return switch (thrown) {
      case ErrnoException e when buffer != null -> diagnosis().explain(e, operation, buffer);
      case ErrnoException e -> diagnosis().explain(e, request);
      case PindownException e -> DriverFailures.inContext(operation, e);
      default -> DriverFailures.wrap(operation, thrown);
    };
  }

  private Diagnosis diagnosis() {
    return new Diagnosis(
        device.name(), capabilities(), device.regions.get(), device.pinnedBytes.get());
  }

  /** Returns the bytes that it reserved. */
  long reserve(RegionRequest request) {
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

  void add(Registration registration, long bytes) {
    count(1, bytes);
    live.add(registration);
  }

  /** Undoes {@link #reserve}, and the counting of {@link #add} if that was called. */
  void subtract(boolean added, long bytes) {
    if (budget != Long.MAX_VALUE) {
      reservedBytes.addAndGet(-bytes);
    }
    if (added) {
      count(-1, -bytes);
    }
  }

  void remove(Registration registration) {
    live.remove(registration);
  }

  private void count(int regions, long bytes) {
    pinnedBytes.addAndGet(bytes);
    device.count(regions, bytes);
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

  /** Stops asking a cache or pool for memory, because it has closed. */
  public void forget(Reclaimable owner) {
    reclaimers.remove(owner);
    monitor.remove(owner);
  }

  /** Returns the counts. */
  public DomainStats stats() {
    long bytes = pinnedBytes.get();
    boolean pinsNothing =
        capabilities().pinning() == Capabilities.Pinning.NONE && capabilities().copiesWithCpu();
    return new Stats(live.size(), bytes, pinsNothing ? 0 : bytes);
  }

  /** Returns the same counts for JMX, with the lists of regions and keys. */
  public DomainMXBean newBean() {
    return new Bean();
  }

  /** Revokes every key, since the device is lost. */
  public void deviceLost() {
    Cleanup.forEach("revoke a key", live, registration -> registration.revoke(Death.DEVICE_LOST));
  }

  /** Tries again each failed revocation of the process whose cause may have passed. */
  public static void retryFailedRevocations() {
    FailedRevocations.forEach(Registration::retryRevocation);
  }

  /**
   * Closes the caches and pools, and reports and revokes what is left. The gate is closed. It may
   * be repeated.
   */
  public void close() {
    Cleanup.run("close the caches and pools of a domain", reclaimers, Reclaimers::closeAll);
    Cleanup.run("report leaks", this, DomainRegistrations::reportLeaks);
    Cleanup.forEach("revoke a key", live, Registration::revokeWithDomain);
    FailedRevocations.forEach(revokeIfOwn);
  }

  private void revokeIfOwn(Registration failed) {
    if (failed.isOf(this)) {
      failed.revokeWithDomain();
    }
  }

  private void reportLeaks() {
    leaks.domainClosed(live.stream().filter(Registration::needsClosing).toList());
  }

  private final class Bean implements DomainMXBean {
    @Override
    public long getRegistrations() {
      return stats().registrations();
    }

    @Override
    public long getPinnedBytes() {
      return stats().pinnedBytes();
    }

    @Override
    public List<LiveRegion> listRegions() {
      return live.stream().map(Registration::describe).toList();
    }

    @Override
    public List<LiveRegion> listKeys() {
      return live.stream().flatMap(registration -> registration.listKeys().stream()).toList();
    }
  }

  /** The driver's own idle keys, which it gives up at a limit as a cache gives up its entries. */
  private final class IdleWindows implements Reclaimable {
    @Override
    public long reclaim(long bytes) {
      return gate.pass(
          () -> DriverFailures.call("free idle memory windows", driver::releaseIdle) ? bytes : 0,
          () -> 0L);
    }

    @Override
    public void close() {
      forget(this);
    }
  }

  private record Stats(long registrations, long registeredBytes, long pinnedBytes)
      implements DomainStats {}
}
