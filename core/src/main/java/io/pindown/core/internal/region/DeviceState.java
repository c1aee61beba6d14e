package io.pindown.core.internal.region;

import io.pindown.Capabilities;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.fork.ForkGuard;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.HostMemory;
import io.pindown.spi.RegionRequest;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** What the domains of one open device share: its limits, its host memory and its totals. */
public final class DeviceState {
  private final String name;
  private final boolean hasQueues;
  private final Capabilities capabilities;
  private final ForkProtection forkProtection;
  private final long pageSize;

  /** Both are null for a device that pins nothing, and so has nothing to keep true. */
  private final @Nullable HostMemory host;

  private final @Nullable ForkGuard guard;

  /** These two are read only to explain a failure. */
  final LongAdder regions = new LongAdder();

  final LongAdder pinnedBytes = new LongAdder();
  final AtomicLong removals = new AtomicLong();

  /** Reads what the core needs of a device, once. */
  public DeviceState(String name, DriverDevice device, ForkProtection forkProtection) {
    this.name = name;
    this.hasQueues = device.hasQueues();
    this.capabilities = usableCapabilities(device);
    this.forkProtection = forkProtection;
    this.host =
        capabilities.pinning() == Capabilities.Pinning.NONE
            ? null
            : device.hostMemory().orElseGet(ProcessMemory::get);
    this.guard = host == null ? null : ForkGuard.of(host);
    this.pageSize = host == null ? ProcessMemory.basePageSize() : host.pageSize();
  }

  /**
   * A wrapper that was built against an older release forwards its delegate's flags, but not the
   * newer methods behind them. So a newer flag counts only if the device has the method too.
   */
  private static Capabilities usableCapabilities(DriverDevice device) {
    Capabilities.Builder usable = device.capabilities().toBuilder();
    if (!device.hasQueues()) {
      usable.atomics(false).immediateData(false).emptyMessages(false).sharedReceives(false);
      usable.maxMessageRegions(1);
    }
    return usable.dmaBuf(device.registersDmaBuf()).build();
  }

  /** Returns the device's name. */
  public String name() {
    return name;
  }

  /** Returns whether the driver has queues, and not only endpoints. */
  public boolean hasQueues() {
    return hasQueues;
  }

  /** Returns the device's limits. */
  public Capabilities capabilities() {
    return capabilities;
  }

  long pageSize() {
    return pageSize;
  }

  /** Returns the size of the host pages that a request pins. */
  long pinnedBytes(RegionRequest request) {
    if (request.options().onDemandPaging()) {
      return 0;
    }
    long mask = pageSize - 1;
    return ((request.address() & mask) + request.length() + mask) & ~mask;
  }

  /** Makes sure that neither a first write nor a fork moves the pages once they are pinned. */
  @Nullable Protection prepare(RegionRequest request) {
    if (host == null || guard == null || request.options().onDemandPaging()) {
      return null;
    }
    // Protect first: a fork between the two steps would otherwise share the pages again.
    Protection protection = guard.protect(request.address(), request.length(), forkProtection);
    try {
      host.breakCopyOnWrite(request.address(), request.length());
    } catch (RuntimeException | Error e) {
      protection.release();
      throw e;
    }
    return protection;
  }
}
