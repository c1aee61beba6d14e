package io.pindown.core.internal.device;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainStats;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionCache;
import io.pindown.RegionPool;
import io.pindown.RegisterOptions;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import io.pindown.core.internal.cache.Cache;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.call.Gate;
import io.pindown.core.internal.endpoint.DataPath;
import io.pindown.core.internal.pool.SlabPool;
import io.pindown.core.internal.region.DeviceState;
import io.pindown.core.internal.region.DirectRegion;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Leaks;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.RegionRequest;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** A protection domain: it makes its parts, and closes them in the order that a device needs. */
final class OpenDomain implements Domain {
  private final OpenDevice device;
  private final DriverDomain driver;
  private final Leaks leaks;
  private final boolean ownsDevice;
  private final Gate gate = new Gate();
  private final DataPath dataPath;
  private final DomainRegistrations registry;

  OpenDomain(
      OpenDevice device,
      DeviceState adapter,
      DriverDomain driver,
      Leaks leaks,
      long budget,
      boolean ownsDevice) {
    this.device = device;
    this.driver = driver;
    this.leaks = leaks;
    this.ownsDevice = ownsDevice;
    this.registry = new DomainRegistrations(adapter, driver, gate, leaks, budget);
    this.dataPath = new DataPath(adapter.name(), driver, adapter.hasQueues(), gate, registry);
  }

  @Override
  public Device device() {
    return device;
  }

  @Override
  public Region register(MemorySegment segment, Access access, RegisterOptions options) {
    RegionRequest request = registry.validate(segment, access, options);
    return leaks.track(new DirectRegion(registry.register(segment, request, true), segment));
  }

  @Override
  public RegionCache newCache(CacheOptions options) {
    Objects.requireNonNull(options, "options");
    return whileOpen(
        "create a cache",
        () -> {
          Cache cache = new Cache(registry, options);
          registry.addReclaimable(cache);
          return leaks.isTracking() ? new TrackedCache(cache, leaks) : cache;
        });
  }

  @Override
  public RegionPool newPool(Access access, PoolOptions options) {
    Objects.requireNonNull(options, "options");
    Access granted = device.capabilities().access();
    if (!granted.includes(access)) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot create a pool for %s: %s grants at most %s. Ask for fewer rights."
              .formatted(access, device.name(), granted));
    }
    return whileOpen(
        "create a pool",
        () -> {
          SlabPool pool = new SlabPool(registry, access, options);
          registry.addReclaimable(pool);
          return leaks.isTracking() ? new TrackedPool(pool, leaks) : pool;
        });
  }

  @Override
  public Endpoint newEndpoint(EndpointOptions options) {
    return dataPath.newEndpoint(options);
  }

  @Override
  public WorkQueue newWorkQueue(WorkQueueOptions options) {
    return dataPath.newWorkQueue(options);
  }

  @Override
  public Listener listen(InetSocketAddress address, ListenOptions options) {
    return dataPath.listen(address, options);
  }

  @Override
  public Endpoint connect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    return dataPath.connect(listener, timeout, options);
  }

  @Override
  public DomainStats stats() {
    return registry.stats();
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return whileOpen("get the native handle", driver::nativeHandle);
  }

  private <T> T whileOpen(String operation, Supplier<T> call) {
    return gate.call(operation + " on " + device.name(), "the domain", call);
  }

  @Override
  public void close() {
    if (ownsDevice) {
      device.close();
    } else {
      release();
    }
  }

  synchronized void release() {
    if (gate.close()) {
      dataPath.close();
      registry.close();
      DriverFailures.quietly("close a domain of " + device.name(), driver::close);
      device.forget(this);
    }
  }

  @Override
  public String toString() {
    return "Domain[" + device.name() + "]";
  }
}
