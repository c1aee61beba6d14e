package io.pindown.core.internal.device;

import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.call.Gate;
import io.pindown.core.internal.region.DeviceState;
import io.pindown.core.internal.region.Leaks;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A device and its domains. Closes lock from the outside in: device, domain, endpoint. */
public final class OpenDevice implements Device {
  private final DeviceState adapter;
  private final String driverName;
  private final String description;
  private final DriverDevice driver;
  private final Supplier<Leaks> leaks;
  private final Gate gate = new Gate();
  private final Set<OpenDomain> domains = ConcurrentHashMap.newKeySet();

  /** Takes over a driver's device. */
  public OpenDevice(
      DeviceState adapter, String driverName, DriverDevice driver, Supplier<Leaks> leaks) {
    this.adapter = adapter;
    this.driverName = driverName;
    this.description = driver.description();
    this.driver = driver;
    this.leaks = leaks;
  }

  @Override
  public String name() {
    return adapter.name();
  }

  @Override
  public String driver() {
    return driverName;
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public Capabilities capabilities() {
    return adapter.capabilities();
  }

  @Override
  public Domain newDomain(DomainOptions options) {
    long budget = options.maxPinnedBytes();
    return whileOpen("create a domain", () -> add(driver.newDomain(), budget, false));
  }

  /** Wraps a borrowed domain. Nobody opened this device, so it closes with that domain. */
  public Domain adopt(DriverDomain borrowed, DomainOptions options) {
    return add(borrowed, options.maxPinnedBytes(), true);
  }

  private Domain add(DriverDomain driverDomain, long budget, boolean ownsDevice) {
    OpenDomain domain =
        new OpenDomain(this, adapter, driverDomain, leaks.get(), budget, ownsDevice);
    domains.add(domain);
    return domain;
  }

  void forget(OpenDomain domain) {
    domains.remove(domain);
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return whileOpen("get the native handle", driver::nativeHandle);
  }

  private <T> T whileOpen(String operation, Supplier<T> call) {
    return gate.call(operation + " on " + name(), "the device", call);
  }

  @Override
  public synchronized void close() {
    if (gate.close()) {
      domains.forEach(OpenDomain::release);
      DriverFailures.quietly("close " + name(), driver::close);
    }
  }

  @Override
  public String toString() {
    return "Device[" + name() + "]";
  }
}
