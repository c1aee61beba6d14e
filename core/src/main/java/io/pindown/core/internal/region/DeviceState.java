package io.pindown.core.internal.region;

import io.pindown.Capabilities;
import io.pindown.DeviceInfo;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.diagnosis.Diagnosis;
import io.pindown.core.internal.fork.ForkGuard;
import io.pindown.core.internal.fork.ForkGuard.Protection;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverRegion;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.HostMemory;
import io.pindown.spi.RegionRequest;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What the domains of one open device share: its limits, its host memory and its totals. */
public final class DeviceState {
  /** The cause and the remedy of every failure on a lost device. */
  static final String LOST =
      "the device was reset or removed. Close it, and open it again once it is back.";

  public final String name;

  public final boolean hardware;

  public final Capabilities capabilities;

  /** The caches and pools of all its domains. */
  public final Reclaimers reclaimers;

  final Settings settings;
  final long pageSize;

  /** Both are null for a device that pins nothing, whose keys no fork can make stale. */
  private final @Nullable HostMemory host;

  private final @Nullable ForkGuard guard;

  // These two are read only to explain a failure.
  private final AtomicLong regions = new AtomicLong();
  private final AtomicLong pinnedBytes = new AtomicLong();

  private volatile boolean lost;

  public DeviceState(DeviceInfo info, DriverDevice device, Settings settings) {
    this.name = info.name();
    this.hardware = info.isHardware();
    this.capabilities = device.capabilities();
    this.settings = settings;
    this.host =
        capabilities.pinning() == Capabilities.Pinning.NONE
            ? null
            : device.hostMemory().orElseGet(ProcessMemory::get);
    this.guard = host == null ? null : ForkGuard.of(host);
    this.pageSize = host == null ? ProcessMemory.basePageSize() : host.pageSize();
    this.reclaimers = Reclaimers.ofDevice(name, hardware);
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

  /** Returns a failure as it is, unless the loss of the device is its real cause. */
  public PindownException explainIfLost(String operation, PindownException failure) {
    return lost ? (PindownException) lostFailure(operation).initCause(failure) : failure;
  }

  /** Has the driver create a domain, a queue or a connection, and explains its failure. */
  public <T> T create(String operation, Supplier<T> create) {
    if (lost) {
      throw lostFailure(operation);
    }
    try {
      return create.get();
    } catch (RuntimeException | LinkageError e) {
      throw explainIfLost(
          operation,
          Diagnosis.explainCreation(operation + " on " + name, name, hardware, false, e));
    }
  }

  /**
   * Has the driver register, and explains its failure. The driver gets a raw address, because a
   * native call that held the segment would make the arena's close throw.
   */
  DriverRegion register(DriverDomain driver, RegionRequest request, @Nullable DmaBuf buffer) {
    try {
      return buffer == null ? driver.register(request) : driver.registerDmaBuf(buffer, request);
    } catch (RuntimeException | LinkageError thrown) {
      String operation = "register " + Requests.describe(request, buffer);
      String onDevice = operation + " on " + name;
      throw explainIfLost(
          operation,
          switch (thrown) {
            case ErrnoException e when buffer != null -> diagnosis().explain(e, onDevice, buffer);
            case ErrnoException e -> diagnosis().explain(e, request);
            case PindownException e -> DriverFailures.inContext(onDevice, e);
            default -> DriverFailures.wrap(onDevice, thrown);
          });
    }
  }

  Diagnosis diagnosis() {
    return new Diagnosis(name, capabilities, regions.get(), pinnedBytes.get());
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
      reclaimers.removals.incrementAndGet();
    }
  }

  /** Returns the size of the host pages that a request pins. */
  long pinnedBytes(RegionRequest request) {
    long mask = pageSize - 1;
    long pages = ((request.address() & mask) + request.length() + mask) & ~mask;
    return request.options().onDemandPaging() ? 0 : pages;
  }

  /** Makes sure that a fork does not move the pages once they are pinned. */
  Protection protectFromFork(RegionRequest request) {
    return guard == null || request.options().onDemandPaging()
        ? Protection.NONE
        : guard.protect(request.address(), request.length(), settings.fork());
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
