package io.pindown.core.internal.device;

import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.DeviceEvent;
import io.pindown.DeviceInfo;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.core.internal.call.Cleanup;
import io.pindown.core.internal.call.Gate;
import io.pindown.core.internal.connect.Handshakes;
import io.pindown.core.internal.queue.ProgressThread;
import io.pindown.core.internal.region.DeviceState;
import io.pindown.core.internal.region.FailedRevocations;
import io.pindown.core.internal.region.Settings;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An open device and its domains. */
public final class OpenDevice implements Device {
  final Handshakes handshakes;
  final DeviceState state;
  private final String driverName;
  private final String description;
  private final DriverDevice driver;
  private final Gate gate = new Gate();
  private final Set<OpenDomain> domains = ConcurrentHashMap.newKeySet();
  private final DeviceEvents events;

  // Guarded by this.
  /** The thread that waits for the driver's events, if the driver needs one. */
  private @Nullable ProgressThread eventThread;

  private boolean closed;

  /** Wraps a driver's device. If this throws, the caller closes that. */
  public OpenDevice(DeviceInfo info, DriverDevice driver, Settings settings) {
    this.state = new DeviceState(info, driver, settings);
    this.driverName = info.driver();
    this.description = driver.description();
    this.driver = driver;
    this.handshakes = new Handshakes(state.name, driver);
    this.events = new DeviceEvents(state, this::revokeKeys);
    // A lost device must be noticed even with no listener.
    this.eventThread =
        driver
            .watchEvents(events)
            .map(source -> ProgressThread.acquire(state.name, source))
            .orElse(null);
  }

  @Override
  public String name() {
    return state.name;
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
  public boolean isHardware() {
    return state.hardware;
  }

  @Override
  public Capabilities capabilities() {
    return state.capabilities;
  }

  @Override
  public List<Port> ports() {
    return whileOpen("list the ports", () -> List.copyOf(driver.ports()));
  }

  @Override
  public DeviceEvent.Subscription onEvent(Consumer<DeviceEvent> listener) {
    Objects.requireNonNull(listener, "listener");
    return whileOpen("listen for events", () -> events.subscribe(listener));
  }

  @Override
  public Domain newDomain(DomainOptions options) {
    Objects.requireNonNull(options, "options");
    Supplier<DriverDomain> create = () -> state.create("create a domain", driver::newDomain);
    return whileOpen("create a domain", () -> add(state.reclaimers.create(create), options, false));
  }

  /**
   * Takes over a borrowed domain, even if it throws. Nobody opened this device, so it closes with
   * that domain.
   */
  public Domain adopt(DriverDomain borrowed, DomainOptions options) {
    return add(borrowed, options, true);
  }

  private Domain add(DriverDomain driverDomain, DomainOptions options, boolean ownsDevice) {
    OpenDomain domain = null;
    try {
      domain = new OpenDomain(this, driverDomain, options, ownsDevice);
      domains.add(domain);
      domain.show();
      return domain;
    } catch (Throwable e) {
      if (domain == null) {
        state.closeQuietly("close a domain", driverDomain);
      } else {
        domain.release();
      }
      throw e;
    }
  }

  void forget(OpenDomain domain) {
    domains.remove(domain);
  }

  private void revokeKeys() {
    Cleanup.forEach("revoke the keys of a domain", domains, OpenDomain::deviceLost);
    FailedRevocations.retryAll();
  }

  @Override
  public Optional<MemorySegment> nativeHandle() {
    return whileOpen("get the native handle", driver::nativeHandle);
  }

  private <T> T whileOpen(String operation, Supplier<T> call) {
    try {
      return gate.call(operation + " on " + name(), "the device", call);
    } catch (PindownException e) {
      throw e.reason() == Reason.CLOSED ? e : state.explainIfLost(operation, e);
    }
  }

  @Override
  public synchronized void close() {
    gate.close();
    if (closed) {
      return;
    }
    Cleanup.run("end the subscriptions to a device", events, DeviceEvents::close);
    Cleanup.forEach("close a domain", domains, OpenDomain::release);
    if (!domains.isEmpty()) {
      // A domain's close failed, and has been logged. The driver's device must outlive it.
      return;
    }
    if (eventThread != null) {
      eventThread.release();
      eventThread = null;
    }
    closed = true;
    state.closeQuietly("close the device", driver);
  }

  @Override
  public String toString() {
    return "Device[" + name() + "]";
  }
}
