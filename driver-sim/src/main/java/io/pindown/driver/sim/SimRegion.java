package io.pindown.driver.sim;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Extent;
import io.pindown.PageMap;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.sim.Faults.Step;
import io.pindown.driver.sim.PostedWork.Buffer;
import io.pindown.spi.DriverKey;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.GrantingRegion;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.model.EmulatedAdapter;
import io.pindown.spi.model.EmulatedAdapter.Use;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A registration: its pages, where they lie on the bus, and its keys. */
@SuppressWarnings("NullAway.Init") // the layout is set before the region gets keys
final class SimRegion implements GrantingRegion {
  final SimDomain domain;
  private final Pages pages;
  private boolean released;

  // Guarded by the bus.
  PageMap layout;
  EmulatedAdapter.@Nullable Keys keys;
  boolean open;

  /** The offset of each extent. It is worked out for the first transfer. */
  private long @Nullable [] starts;

  /** Pins the pages and gets keys for them. A failure leaves neither. */
  SimRegion(SimDomain domain, RegionRequest request, Supplier<Pages> pin, boolean findFrames) {
    this.domain = domain;
    SimDevice device = domain.device;
    device.faults.at(Step.PIN);
    device.requirePresent("The simulated pin");
    pages = pin.get();
    try {
      Optional<PageMap> known = findFrames ? pages.layout(request) : Optional.empty();
      layout = known.orElseGet(() -> contiguous(request)).withIova(request.iova());
      device.faults.at(Step.MAP);
      device.bus.map(this, request.access());
      device.faults.at(Step.PUBLISH);
      // The device may have been lost, and its keys revoked, just before these were made.
      device.requirePresent("The simulated registration");
    } catch (RuntimeException | Error e) {
      end();
      throw e;
    }
  }

  /** Returns one made-up extent for a range, apart from its virtual address to show a mix-up. */
  private PageMap contiguous(RegionRequest request) {
    long pageSize = domain.device.memory.pageSize();
    long first = request.address() & -pageSize;
    long length = (request.address() + request.length() - first + pageSize - 1) & -pageSize;
    Extent extent = new Extent((first & ((1L << 48) - 1)) + (1L << 48), length);
    return PageMap.of(request.address(), request.length(), List.of(extent), pageSize)
        .withAssumed(true);
  }

  @Override
  public long localKey() {
    return Objects.requireNonNull(keys).local();
  }

  @Override
  public long remoteKey() {
    return Objects.requireNonNull(keys).remote();
  }

  @Override
  public Optional<DriverKey> grant(long offset, long length, Access access) {
    // A model's keys go through its own encoder and emulator, as registrations.
    Buffer range = new Buffer(localKey(), layout.iova() + offset, length);
    return domain.device.capabilities().keys() == Capabilities.Keys.TABLE
        ? Optional.of(domain.device.bus.grant(range, access))
        : Optional.empty();
  }

  @Override
  public void deregister() {
    domain.device.faults.at(Step.DEREGISTER);
    domain.device.requirePresent("The simulated deregistration");
    end();
  }

  private void end() {
    try {
      domain.device.bus.unmap(this);
    } finally {
      release();
    }
  }

  synchronized void release() {
    if (!released) {
      pages.release();
      released = true;
    }
  }

  /**
   * Returns where the start of a bus range lies in the pages, or null. The place of the IOVA is
   * tried first, which saves the search and chooses among those of a frame that is mapped twice.
   */
  Bus.@Nullable Run find(Extent wanted, long iova) {
    long[] starts = starts();
    int likely = Arrays.binarySearch(starts, iova - (layout.iova() & -layout.hostPageSize()));
    likely = Math.max(0, likely >= 0 ? likely : -likely - 2);
    for (int tried = 0; open && tried < layout.extentCount(); tried++) {
      int extent = (likely + tried) % layout.extentCount();
      long within = wanted.busAddress() - layout.extentBusAddress(extent);
      if (Long.compareUnsigned(within, layout.extentByteCount(extent)) < 0) {
        long length = Math.min(wanted.byteCount(), layout.extentByteCount(extent) - within);
        return new Bus.Run(this, starts[extent] + within, length);
      }
    }
    return null;
  }

  private long[] starts() {
    if (starts == null) {
      starts = new long[layout.extentCount()];
      for (int i = 1; i < starts.length; i++) {
        starts[i] = starts[i - 1] + layout.extentByteCount(i - 1);
      }
    }
    return starts;
  }

  void copy(long offset, MemorySegment bytes, Use use, Direction direction) {
    try {
      pages.copy(offset, bytes, direction);
    } catch (ErrnoException e) {
      if (e.errno() != ErrnoException.EFAULT) {
        throw e;
      }
      throw new PindownException(
          Reason.ACCESS_DENIED,
          ("The unpinned memory registered at 0x%x is no longer mapped for %s. Close a region"
                  + " before its memory is unmapped or its file is cut short.")
              .formatted(layout.address(), use),
          e);
    }
  }
}
