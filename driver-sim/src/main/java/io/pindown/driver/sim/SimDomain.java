package io.pindown.driver.sim;

import io.pindown.Access;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.RegionRequest;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** A protection domain of a simulated device. */
final class SimDomain implements DriverDomain {
  final SimDevice device;
  final int number;

  /** How many of its regions have keys. */
  final AtomicInteger regions = new AtomicInteger();

  SimDomain(SimDevice device, int number) {
    this.device = device;
    this.number = number;
  }

  @Override
  public DriverRegion register(RegionRequest request) {
    Memory memory = device.memory;
    long first = request.address() & -memory.pageSize();
    long end = (request.address() + request.length() + memory.pageSize() - 1) & -memory.pageSize();
    if (first < 0 || end <= first) {
      throw new ErrnoException("The simulated pin", ErrnoException.EFAULT);
    }
    if (request.options().onDemandPaging()) {
      return new SimRegion(this, request, () -> memory.onDemand(first), false);
    }
    boolean writable = request.access().includes(Access.LOCAL_WRITE);
    Supplier<Pages> pin = () -> memory.pin(first, end - first, writable);
    return new SimRegion(this, request, pin, device.hardware.table());
  }

  @Override
  public DriverRegion registerDmaBuf(DmaBuf buffer, RegionRequest request) {
    long first = buffer.offset() & -device.memory.pageSize();
    boolean writable = request.access().includes(Access.LOCAL_WRITE);
    return new SimRegion(this, request, () -> DmaBufPages.open(buffer, first, writable), false);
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
    return new SimQueue(this, request);
  }

  @Override
  public void close() {
    // A key that could not be revoked must not come to life in a later domain of this number.
    if (regions.get() == 0) {
      device.freeDomain(number);
    }
  }
}
