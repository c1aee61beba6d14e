package io.pindown.driver.sim.internal;

import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.spi.DeviceEventSink;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.EventSource;
import io.pindown.spi.HostMemory;
import io.pindown.spi.PortSnapshot;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An open simulated device: an adapter joined to a memory. */
public final class SimDevice implements DriverDevice {
  private static final int MAX_DOMAINS = 65_535;
  private static final int EIO = 5;
  private static final int PORT = 1;

  private final Hardware hardware;
  private final Memory memory;
  private final FaultPlan faults;
  private final Consumer<SimDevice> onClose;
  private final Capabilities capabilities;
  private final Bus bus;

  // Guarded by this.
  private final BitSet domains = new BitSet();
  private @Nullable DeviceEventSink events;

  private volatile boolean portActive = true;
  private volatile boolean lost;

  /** Joins the parts. The device closes the memory. */
  public SimDevice(
      Hardware hardware, Memory memory, FaultPlan faults, Consumer<SimDevice> onClose) {
    this.hardware = hardware;
    this.memory = memory;
    this.faults = faults;
    this.onClose = onClose;
    capabilities =
        hardware.limits().toBuilder()
            .pinning(memory.traits().pinning())
            .realBusAddresses(hardware.table() && memory.traits().realFrames())
            .build();
    bus = new Bus(hardware.adapter(), capabilities.maxRegions());
  }

  @Override
  public String description() {
    return "%s; %s; %s bus addresses"
        .formatted(
            hardware.title(),
            memory.traits().description(),
            capabilities.realBusAddresses() ? "real" : "assumed");
  }

  @Override
  public Capabilities capabilities() {
    return capabilities;
  }

  @Override
  public List<Port> ports() {
    Port.State state = portActive ? Port.State.ACTIVE : Port.State.DOWN;
    return List.of(
        new PortSnapshot(
            PORT, state, Port.LinkLayer.UNSPECIFIED, OptionalLong.empty(), 4096, List.of()));
  }

  @Override
  public synchronized Optional<EventSource> watchEvents(DeviceEventSink sink) {
    events = sink;
    return Optional.empty();
  }

  @Override
  public Optional<HostMemory> hostMemory() {
    return memory.host();
  }

  @Override
  public synchronized DriverDomain newDomain() {
    requirePresent("Allocating a simulated domain");
    int number = domains.nextClearBit(1);
    if (number > MAX_DOMAINS) {
      throw new PindownException(
          Reason.DEVICE_ERROR, "The device has all of its 65,535 domains in use: close some.");
    }
    DriverDomain domain = new SimDomain(this, memory, hardware.table(), number);
    domains.set(number);
    return domain;
  }

  @Override
  public synchronized void close() {
    events = null;
    onClose.accept(this);
    // Regions whose deregistration failed are still there.
    bus.detach();
    memory.close();
  }

  /** Takes the port down or brings it up, unless the device is lost. */
  public synchronized void setPortActive(boolean active) {
    if (!lost && portActive != active) {
      portActive = active;
      if (events != null) {
        events.portChanged(PORT, active);
      }
    }
  }

  /** Acts as if the adapter had been pulled out. */
  public synchronized void lose() {
    if (lost) {
      return;
    }
    // The core must know that the device reaches no memory before a call can fail for that reason.
    synchronized (bus) {
      Fabric.breakAll(this, Reason.DEVICE_ERROR, "the device was removed. Close it");
      bus.detach();
      if (events != null) {
        events.deviceLost();
      }
      lost = true;
      portActive = false;
    }
  }

  synchronized void freeDomain(int number) {
    // A key that could not be revoked must not come to life in a later domain.
    domains.set(number, bus.hasMappings(number));
  }

  void requirePresent(String call) {
    if (lost) {
      throw new ErrnoException(call, EIO);
    }
  }

  void requireActivePort() {
    if (lost) {
      throw new PindownException(
          Reason.DEVICE_ERROR, "Cannot create a connection: the device was removed. Close it.");
    }
    if (!portActive) {
      throw new PindownException(
          Reason.UNAVAILABLE, "Cannot create a connection: port 1 of the device is down.");
    }
  }

  boolean isPortActive() {
    return portActive;
  }

  Bus bus() {
    return bus;
  }

  FaultPlan faults() {
    return faults;
  }
}
