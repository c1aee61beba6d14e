package io.pindown.driver.sim;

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
import org.jspecify.annotations.Nullable;

/** An open simulated device: an adapter joined to a memory. */
final class SimDevice implements DriverDevice {
  private static final int MAX_DOMAINS = 65_535;
  private static final int EIO = 5;
  private static final int PORT = 1;

  final Hardware hardware;
  final Memory memory;
  final FaultPlan faults;
  final Bus bus;
  private final Optional<HostMemory> host;
  private final DeviceControl control;
  private final Capabilities capabilities;

  // Guarded by this.
  private final BitSet domains = new BitSet();
  private @Nullable DeviceEventSink events;

  volatile boolean portActive = true;
  private volatile boolean lost;

  SimDevice(
      Hardware hardware,
      Memory memory,
      Optional<HostMemory> host,
      FaultPlan faults,
      DeviceControl control) {
    this.hardware = hardware;
    this.memory = memory;
    this.host = host;
    this.faults = faults;
    this.control = control;
    capabilities =
        hardware.limits().toBuilder()
            .pinning(memory.pinning)
            .realBusAddresses(hardware.table() && memory.hasRealFrames())
            .build();
    bus = new Bus(hardware.adapter(), capabilities.maxRegions());
    control.devices.add(this);
  }

  @Override
  public String description() {
    String addresses = capabilities.realBusAddresses() ? "real" : "assumed";
    return "%s; %s; %s bus addresses".formatted(hardware.title(), memory.description, addresses);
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
    return host;
  }

  @Override
  public synchronized DriverDomain newDomain() {
    requirePresent("Allocating a simulated domain");
    int number = domains.nextClearBit(1);
    if (number > MAX_DOMAINS) {
      throw new PindownException(
          Reason.DEVICE_ERROR, "The device has all of its 65,535 domains in use: close some.");
    }
    DriverDomain domain = new SimDomain(this, number);
    domains.set(number);
    return domain;
  }

  @Override
  public synchronized void close() {
    events = null;
    control.devices.remove(this);
    // Regions whose deregistration failed are still there.
    bus.detach();
    memory.close();
  }

  /** Takes the port down or brings it up, unless the device is lost. */
  synchronized void setPortActive(boolean active) {
    if (!lost && portActive != active) {
      portActive = active;
      if (events != null) {
        events.portChanged(PORT, active);
      }
    }
  }

  /** Acts as if the adapter had been pulled out. */
  synchronized void lose() {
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
    domains.clear(number);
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
}
