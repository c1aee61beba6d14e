package io.pindown.driver.sim.internal;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.DmaBuf;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.Faults.Step;
import io.pindown.driver.sim.internal.PostedWork.Buffer;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverKey;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.util.Optional;

/** A protection domain of a simulated device. */
final class SimDomain implements DriverDomain {
  private final SimDevice device;
  private final Memory memory;
  private final FaultPlan faults;
  private final Bus bus;
  private final boolean buildsTables;
  private final int number;
  private final long pageSize;

  SimDomain(SimDevice device, Memory memory, boolean buildsTables, int number) {
    this.device = device;
    this.memory = memory;
    this.buildsTables = buildsTables;
    this.number = number;
    pageSize = memory.traits().pageSize();
    faults = device.faults();
    bus = device.bus();
  }

  @Override
  public DriverRegion register(RegionRequest request) {
    long first = request.address() & -pageSize;
    long end = (request.address() + request.length() + pageSize - 1) & -pageSize;
    if (first < 0 || end <= first) {
      throw new ErrnoException("The simulated pin", ErrnoException.EFAULT);
    }
    faults.at(Step.PIN);
    device.requirePresent("The simulated pin");
    if (request.options().onDemandPaging()) {
      return map(request, memory.onDemand(first), false);
    }
    boolean writable = request.access().includes(Access.LOCAL_WRITE);
    return map(request, memory.pin(first, end - first, writable), buildsTables);
  }

  @Override
  public DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest range) {
    faults.at(Step.PIN);
    device.requirePresent("The simulated pin");
    long first = buffer.offset() & -pageSize;
    return map(
        range, DmaBufPages.open(buffer, first, range.access().includes(Access.LOCAL_WRITE)), false);
  }

  /** Gets keys for the pages, or releases them. */
  private DriverRegion map(RegionRequest request, Memory.Pages pages, boolean findFrames) {
    Bus.Mapping mapping = null;
    try {
      // Made first: once the keys exist, a full heap could also keep them from being revoked.
      SimRegion region = new SimRegion(request.iova());
      PageMap layout =
          (findFrames ? pages.layout(request) : Optional.<PageMap>empty())
              .orElseGet(() -> Memory.contiguous(request, pageSize));
      faults.at(Step.MAP);
      mapping = bus.map(number, layout.withIova(request.iova()), request.access(), pages);
      faults.at(Step.PUBLISH);
      // The device may have been lost, and its keys revoked, just before these were made.
      device.requirePresent("The simulated registration");
      region.mapping = mapping;
      return region;
    } catch (RuntimeException | Error e) {
      if (mapping == null) {
        pages.release();
      } else {
        bus.unmap(mapping);
      }
      throw e;
    }
  }

  @Override
  public DriverQueue newQueue(QueueRequest request) {
    if (!device.capabilities().endpoints()) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "This simulated device has no endpoints, like an adapter without reliable connections."
              + " Open it without the option that turns them off; on hardware, adopt the"
              + " protection domain of your own queue pairs.");
    }
    return new SimQueue(device, number, request);
  }

  @Override
  public void close() {
    device.freeDomain(number);
  }

  private final class SimRegion implements GrantingRegion {
    private final long iova;

    @SuppressWarnings("NullAway.Init") // set before the region is handed out
    private Bus.Mapping mapping;

    SimRegion(long iova) {
      this.iova = iova;
    }

    @Override
    public Optional<DriverKey> grant(long offset, long length, Access access) {
      // A model's keys go through its own encoder and emulator, as registrations.
      return device.capabilities().keys() == Capabilities.Keys.TABLE
          ? Optional.of(bus.keys.add(new Buffer(localKey(), iova + offset, length), access))
          : Optional.empty();
    }

    @Override
    public long localKey() {
      return mapping.keys().local();
    }

    @Override
    public long remoteKey() {
      return mapping.keys().remote();
    }

    @Override
    public void deregister() {
      faults.at(Step.DEREGISTER);
      device.requirePresent("The simulated deregistration");
      bus.unmap(mapping);
    }
  }
}
