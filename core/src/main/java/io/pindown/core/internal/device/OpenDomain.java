package io.pindown.core.internal.device;

import io.pindown.Access;
import io.pindown.CacheOptions;
import io.pindown.ConnectOptions;
import io.pindown.Device;
import io.pindown.DmaBuf;
import io.pindown.Domain;
import io.pindown.DomainOptions;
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
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.pool.SlabPool;
import io.pindown.core.internal.queue.DataPath;
import io.pindown.core.internal.region.DomainRegistrations;
import io.pindown.core.internal.region.Registrar;
import io.pindown.core.internal.telemetry.DomainMonitor;
import io.pindown.spi.DriverDomain;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** A protection domain: it makes its parts, and closes them in the order that a device needs. */
final class OpenDomain implements Domain {
  private final OpenDevice device;
  private final boolean ownsDevice;

  private final DataPath dataPath;
  private final DomainRegistrations registrations;
  private final Registrar registrar;

  // Guarded by this.
  private boolean closing;
  private boolean closed;

  OpenDomain(OpenDevice device, DriverDomain driver, DomainOptions options, boolean ownsDevice) {
    this.device = device;
    this.ownsDevice = ownsDevice;
    this.registrations = new DomainRegistrations(device.state, driver, options);
    this.registrar = new Registrar(registrations, "register", false, false);
    this.dataPath = new DataPath(device.handshakes, registrations);
  }

  /** Shows the domain and its endpoints to JMX and Flight Recorder, until it is released. */
  void show() {
    registrations.show();
    dataPath.showEndpoints();
  }

  @Override
  public Device device() {
    return device;
  }

  @Override
  public Region register(MemorySegment segment, Access access, RegisterOptions options) {
    return registrar.newRegion(segment, access, options);
  }

  @Override
  public Region register(DmaBuf buffer, Access access) {
    return registrar.newRegion(buffer, access);
  }

  @Override
  public RegionCache newCache(CacheOptions options) {
    Objects.requireNonNull(options, "options");
    return whileOpen(
        "create a cache",
        () -> {
          String name = DomainMonitor.nameOr(options.name(), "cache");
          Cache cache = new Cache(registrations, options.withName(name));
          registrations.addReclaimable(cache);
          registrations.monitor.add(cache, name);
          return cache;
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
          String name = DomainMonitor.nameOr(options.name(), "pool");
          SlabPool pool = new SlabPool(registrations, access, options.withName(name));
          registrations.addReclaimable(pool);
          registrations.monitor.add(pool, name);
          return pool;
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
    return registrations.stats();
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return whileOpen("get the native handle", registrations.driver::nativeHandle);
  }

  private <T> T whileOpen(String operation, Supplier<T> call) {
    if (device.state.isLost() && !registrations.gate.isClosed()) {
      throw device.state.lostFailure(operation);
    }
    return registrations.gate.call(operation + " on " + device.name(), "the domain", call);
  }

  /** Revokes every key, and so fails the transfers that use one. */
  void deviceLost() {
    registrations.deviceLost();
    dataPath.deviceLost();
  }

  @Override
  public void close() {
    if (ownsDevice) {
      device.close();
    } else {
      release();
    }
  }

  /** Closes the domain and not its device. If an Error cuts it short, the next call finishes it. */
  synchronized void release() {
    if (closing) {
      // This thread has come back through user code, such as the listener for leaks.
      return;
    }
    closing = true;
    try {
      registrations.gate.close();
      if (!closed) {
        Cleanup.run("close the endpoints of a domain", dataPath, DataPath::close);
        registrations.close();

        closed = true;
        device.state.closeQuietly("close a domain", registrations.driver);
      }
      Cleanup.run("close a domain", this, domain -> domain.device.forget(domain));
    } finally {
      closing = false;
    }
  }

  @Override
  public String toString() {
    return "Domain[" + device.name() + "]";
  }
}
