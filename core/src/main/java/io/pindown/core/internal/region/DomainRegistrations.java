package io.pindown.core.internal.region;

import io.pindown.Capabilities;
import io.pindown.DomainOptions;
import io.pindown.DomainStats;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.call.Gate;
import io.pindown.core.internal.telemetry.DomainMonitor;
import io.pindown.core.management.DomainMXBean;
import io.pindown.core.management.LiveRegion;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The registrations of one domain, its budget, and the caches and pools that hold them. */
public final class DomainRegistrations {
  public final DeviceState device;
  public final DriverDomain driver;
  public final Gate gate = new Gate();
  public final DomainMonitor monitor;
  public final Leaks leaks;

  /** The most bytes that the domain may pin. */
  public final long budget;

  final Reclaimers reclaimers;

  // No monitor guards these: threads that met at one would park for longer than all the rest takes.
  final Set<Registration> live = ConcurrentHashMap.newKeySet();
  private final AtomicLong pinnedBytes = new AtomicLong();

  /** What counts against a budget: the pinned bytes, and those of registrations under way. */
  private final AtomicLong reservedBytes = new AtomicLong();

  /**
   * Finds what failed before it was added to the set. It is made early, as a close needs no heap.
   */
  private final Consumer<Registration> revokeIfOwn = this::revokeIfOwn;

  /** The remote keys that {@link #endKey} can find: all but those of a software device's table. */
  final Map<Long, RemoteKey> keysByValue = new ConcurrentHashMap<>();

  public DomainRegistrations(DeviceState device, DriverDomain driver, DomainOptions options) {
    this.device = device;
    this.driver = driver;
    this.leaks = new Leaks(device.settings.leakTracking(), device.settings.onLeak());
    this.monitor = new DomainMonitor(device.name, options.name(), device.settings.jmx());
    this.budget = options.maxPinnedBytes();
    this.reclaimers = device.reclaimers.newDomain();
    if (capabilities().keys() == Capabilities.Keys.WINDOW) {
      reclaimers.add(new IdleWindows());
    }
  }

  public Capabilities capabilities() {
    return device.capabilities;
  }

  /**
   * Has the driver create something, such as a queue or a connection. At a limit it frees idle
   * registrations and calls the driver again. What the driver throws comes out as a {@link
   * PindownException} that names the cause: the rdma cgroup, say, or the loss of the device.
   *
   * @param operation follows "Cannot", such as "create an endpoint"
   * @param create leaves nothing behind if it fails
   */
  public <T> T create(String operation, Supplier<T> create) {
    return gate.call(
        operation + " on " + device.name,
        "the domain",
        () -> reclaimers.create(() -> device.create(operation, create)));
  }

  /**
   * Revokes the key that a peer's send with invalidate named, if the device has not. Its region
   * stays open, and gets a new key when one is next asked for. A shared or unknown key is left
   * alone. Call it with no lock held.
   */
  public void endKey(long remoteKey) {
    RemoteKey key = keysByValue.get(remoteKey);
    if (key != null) {
      key.keys.end(key);
    }
  }

  /** Takes a request's bytes from the budget, and returns how many they are. */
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

  void unreserve(long bytes) {
    if (budget != Long.MAX_VALUE) {
      reservedBytes.addAndGet(-bytes);
    }
  }

  /** Counts a registration that the driver has made, or with negative numbers has ended. */
  void count(int registrations, long bytes) {
    pinnedBytes.addAndGet(bytes);
    device.count(registrations, bytes);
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

  public DomainStats stats() {
    long bytes = pinnedBytes.get();
    boolean pinsNothing =
        capabilities().pinning() == Capabilities.Pinning.NONE && capabilities().copiesWithCpu();
    return new Stats(live.size(), bytes, pinsNothing ? 0 : bytes);
  }

  /** Shows the domain to JMX and Flight Recorder, until it is closed. */
  public void show() {
    monitor.open(new Bean());
  }

  public void deviceLost() {
    Cleanup.forEach("revoke a key", live, registration -> registration.revoke(Death.DEVICE_LOST));
  }

  /**
   * Closes the caches and pools, and reports and revokes what is left. The gate is closed. It may
   * be repeated.
   */
  public void close() {
    Cleanup.run("close the caches and pools of a domain", reclaimers, Reclaimers::closeAll);
    Cleanup.run("report leaks", this, domain -> domain.leaks.domainClosed(domain.live));
    Cleanup.forEach("revoke a key", live, Registration::revokeWithDomain);
    FailedRevocations.forEach(revokeIfOwn);
    Cleanup.run("unregister the MXBeans of a domain", monitor, DomainMonitor::close);
  }

  private void revokeIfOwn(Registration failed) {
    if (failed.isOf(this)) {
      failed.revokeWithDomain();
    }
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
