package io.pindown.core.internal.region;

import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.ForkProtection;
import io.pindown.core.internal.diagnosis.CreationFailures;
import io.pindown.core.internal.fork.ForkGuard;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.HostMemory;
import io.pindown.spi.RegionRequest;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What the domains of one open device share: its limits, its host memory and its totals. */
public final class DeviceState {
  /** About what the kernel pins for a device's or a queue's own use. */
  public static final long OBJECT_BYTES = 64 << 10;

  /** The cause and the remedy of every failure on a lost device. */
  static final String LOST =
      "the device was reset or removed. Close it, and open it again once it is back.";

  private final String name;
  private final boolean hardware;
  private final Capabilities capabilities;
  private final ForkProtection forkProtection;
  private final long pageSize;

  /** Both are null for a device that pins nothing, whose keys no fork can make stale. */
  private final @Nullable HostMemory host;

  private final @Nullable ForkGuard guard;

  final Reclaimers reclaimers;

  /** These two are read only to explain a failure. */
  final AtomicLong regions = new AtomicLong();

  final AtomicLong pinnedBytes = new AtomicLong();

  private volatile boolean lost;

  /** Reads what the core needs of a device, once. */
  public DeviceState(
      String name, boolean hardware, DriverDevice device, ForkProtection forkProtection) {
    this.name = name;
    this.hardware = hardware;
    this.capabilities = device.capabilities();
    this.forkProtection = forkProtection;
    this.host =
        capabilities.pinning() == Capabilities.Pinning.NONE
            ? null
            : device.hostMemory().orElseGet(ProcessMemory::get);
    this.guard = host == null ? null : ForkGuard.of(host);
    this.pageSize = host == null ? ProcessMemory.basePageSize() : host.pageSize();
    this.reclaimers = Reclaimers.ofDevice(name, hardware);
  }

  /** Returns the device's name. */
  public String name() {
    return name;
  }

  /** Returns whether it is a kernel device. */
  public boolean isHardware() {
    return hardware;
  }

  /** Returns the device's limits. */
  public Capabilities capabilities() {
    return capabilities;
  }

  /** Returns whether the device was reset or removed, and so reaches no memory any more. */
  public boolean isLost() {
    return lost;
  }

  /** Notes that the device is lost. The caller then has each domain revoke its keys. */
  public void markLost() {
    lost = true;
  }

  /** Returns the failure of an operation on a lost device; the operation follows "Cannot". */
  public PindownException lostFailure(String operation) {
    return new PindownException(
        Reason.DEVICE_ERROR, "Cannot %s on %s: %s".formatted(operation, name, LOST));
  }

  /** Has the driver create a domain, as {@link DomainRegistrations#withReclaim} describes. */
  public <T> T withReclaim(String operation, Supplier<T> create) {
    return withReclaim(reclaimers, operation, create);
  }

  <T> T withReclaim(Reclaimers nearest, String operation, Supplier<T> create) {
    return nearest.retry(OBJECT_BYTES, () -> create(operation, create), UnaryOperator.identity());
  }

  private <T> T create(String operation, Supplier<T> create) {
    if (lost) {
      throw lostFailure(operation);
    }
    try {
      return create.get();
    } catch (RuntimeException | LinkageError e) {
      throw explainIfLost(
          operation, CreationFailures.explain(operation + " on " + name, name, hardware, e));
    }
  }

  /** Returns a failure as it is, unless the loss of the device is its real cause. */
  public PindownException explainIfLost(String operation, PindownException failure) {
    if (!lost) {
      return failure;
    }
    PindownException explained = lostFailure(operation);
    explained.initCause(failure);
    return explained;
  }

  /**
   * Has the driver close one of its objects, and never throws. A failure is logged, unless the
   * device is lost, when the kernel has freed the object already.
   */
  public void closeQuietly(String operation, AutoCloseable driverObject) {
    try {
      driverObject.close();
    } catch (Throwable e) {
      if (!lost) {
        Telemetry.cannot(operation, name, e);
      }
    }
  }

  /** Counts registrations that the driver has made, or with negative numbers has ended. */
  void count(int registrations, long bytes) {
    regions.addAndGet(registrations);
    pinnedBytes.addAndGet(bytes);
    if (registrations < 0) {
      reclaimers.countRemoval();
    }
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

  /** Makes sure that a fork does not move the pages once they are pinned. */
  Protection protectFromFork(RegionRequest request) {
    return guard == null || request.options().onDemandPaging()
        ? Protection.NONE
        : guard.protect(request.address(), request.length(), forkProtection);
  }

  /** Makes sure that a first write does not move the pages once they are pinned. */
  void breakCopyOnWrite(RegionRequest request) {
    if (host != null && !request.options().onDemandPaging()) {
      host.breakCopyOnWrite(request.address(), request.length());
    }
  }

  /** Returns whether libibverbs itself gives fork advice on every range that it registers. */
  boolean libraryTracksForks() {
    return hardware && host instanceof ProcessMemory && VerbsTracker.isOn();
  }
}
