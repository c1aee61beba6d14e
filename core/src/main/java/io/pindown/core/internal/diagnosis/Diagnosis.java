package io.pindown.core.internal.diagnosis;

import static io.pindown.core.internal.diagnosis.FailedCall.firstCause;
import static io.pindown.spi.ErrnoException.EAGAIN;
import static io.pindown.spi.ErrnoException.EFAULT;
import static io.pindown.spi.ErrnoException.EINVAL;
import static io.pindown.spi.ErrnoException.ENOMEM;
import static io.pindown.spi.ErrnoException.EOPNOTSUPP;
import static io.pindown.spi.ErrnoException.EPERM;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.Capabilities.Pinning;
import io.pindown.DmaBuf;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;

/**
 * Finds the cause of a failed registration. The kernel says ENOMEM for five unrelated things and
 * EFAULT for as many, so this examines the process's limits and mappings, after the failure. If
 * another thread changes them meanwhile, the result may be wrong.
 *
 * @param device the device's name
 * @param capabilities its limits
 * @param liveRegions its registrations, without the one that failed
 * @param pinnedBytes what those pin
 */
public record Diagnosis(
    String device, Capabilities capabilities, long liveRegions, long pinnedBytes) {
  private static final int EMFILE = 24;
  private static final int ENOSPC = 28;

  public PindownException explain(ErrnoException failure, RegionRequest request) {
    FailedCall call = registering(request, failure);
    return firstCause(() -> check(call, request), () -> byNumberAlone(call));
  }

  /** Explains a failure to register a dma-buf; {@code operation} follows "Cannot". */
  public PindownException explain(ErrnoException failure, String operation, DmaBuf buffer) {
    FailedCall call = new FailedCall(operation, failure);
    Runnable checks =
        () -> {
          switch (failure.errno()) {
            case ENOMEM, EAGAIN, ENOSPC -> checkDevice(call);
            default -> DmaBufFaults.check(call, buffer);
          }
        };
    return firstCause(checks, () -> byNumberAlone(call));
  }

  /**
   * Returns an explained failure as it is, unless {@code vm.max_map_count} is its real cause. A
   * cache at a limit has a failure explained before each eviction, and must not pay for counting
   * all of the process's mappings each time.
   */
  public PindownException withMappingsCounted(PindownException explained, RegionRequest request) {
    boolean unsure =
        explained.reason() == Reason.TABLE_LIMIT || explained.reason() == Reason.OUT_OF_MEMORY;
    return unsure
            && kernelPins()
            && explained.getCause() instanceof ErrnoException failure
            && ProcessLimits.isAtMapCount()
        ? ProcessLimits.mapCount(registering(request, failure))
        : explained;
  }

  /** Explains a refused MADV_DONTFORK, in the process's own memory or in a simulated one. */
  public static PindownException explainAdvice(
      int errno, long address, long length, boolean ownMemory) {
    String operation = "protect %s at 0x%x from fork".formatted(Sizes.format(length), address);
    FailedCall call =
        new FailedCall(operation, new ErrnoException("madvise(MADV_DONTFORK)", errno));
    if (ownMemory && Libc.unavailable().isPresent()) {
      return call.because(Reason.UNAVAILABLE, "%s.", Libc.unavailable().orElseThrow());
    }
    if (errno == ENOMEM) {
      Runnable checks = ownMemory ? new MemoryFaults(call, address, length)::checkHoles : () -> {};
      return firstCause(checks, () -> MemoryFaults.hole(call, "part of the range is not mapped"));
    }
    // madvise reports a mapping that it could not split as EAGAIN, to tell it from a hole.
    return errno == EAGAIN
        ? ProcessLimits.mapCount(call)
        : call.remedy(
            Reason.UNPINNABLE,
            "Register memory from an Arena or a pool, or open the device with fork=off if the"
                + " process never forks.");
  }

  /** Explains a failure to open a device, or to create a domain, a queue or a connection. */
  public static PindownException explainCreation(
      String operation, String device, boolean hardware, boolean opening, Throwable thrown) {
    Throwable cause = thrown instanceof PindownException ? thrown.getCause() : thrown;
    if (hardware && cause instanceof ErrnoException e && e.errno() == EAGAIN) {
      return ProcessLimits.cgroup(new FailedCall(operation, e), device, opening);
    }
    if (thrown instanceof ErrnoException e && e.errno() == ENOMEM) {
      String remedy =
          "Close other endpoints or domains, ask for shorter queues, or raise the memlock limit"
              + " (ulimit -l), which queues count against too.";
      return new FailedCall(operation, e).remedy(Reason.OUT_OF_MEMORY, remedy);
    }
    return DriverFailures.wrap(operation, thrown);
  }

  private FailedCall registering(RegionRequest request, ErrnoException failure) {
    return new FailedCall("register " + request + " on " + device, failure);
  }

  private void check(FailedCall call, RegionRequest request) {
    int errno = call.cause().errno();
    if (errno == ENOMEM || errno == EAGAIN || errno == ENOSPC) {
      checkDevice(call);
      if (kernelPins()) {
        ProcessLimits.checkMemlock(call, request, pinnedBytes);
        if (!isMapped(request)) {
          new MemoryFaults(call, request.address(), request.length()).checkHoles();
        }
        ProcessLimits.checkSystemMemory(call, request.length());
      }
    } else if (errno == EPERM && kernelPins()) {
      ProcessLimits.checkMemlockAboveZero(call);
    } else if ((errno == EFAULT || errno == EINVAL || errno == EOPNOTSUPP)
        && capabilities.pinning() != Pinning.SCRIPTED) {
      boolean write = request.access().includes(Access.LOCAL_WRITE);
      new MemoryFaults(call, request.address(), request.length()).checkAll(write);
    }
  }

  private void checkDevice(FailedCall call) {
    if (liveRegions >= capabilities.maxRegions()) {
      throw call.because(
          Reason.KEY_LIMIT,
          "the device has no free key: it allows %d registrations and holds %d. Close regions, or"
              + " use a pool or a few large regions in place of many small ones.",
          capabilities.maxRegions(),
          liveRegions);
    }
    if (call.cause().errno() == EAGAIN && kernelPins() && !call.isIoUring()) {
      throw ProcessLimits.cgroup(call, device, false);
    }
  }

  /** One system call, which avoids reading the list of mappings. */
  private static boolean isMapped(RegionRequest request) {
    long start = request.address() & -ProcessMemory.basePageSize();
    return Libc.unavailable().isEmpty()
        && Libc.isMapped(start, request.address() + request.length() - start);
  }

  private PindownException byNumberAlone(FailedCall call) {
    return switch (call.cause().errno()) {
      case ENOMEM, EAGAIN, ENOSPC ->
          call.because(
              Reason.TABLE_LIMIT,
              "the device has no free key, or no room for the translation table (%s, and no limit"
                  + " of the process is reached). This process holds %d registrations of %s on it;"
                  + " others share its tables and keys. Close regions, register in slices, or use"
                  + " huge pages.",
              call.cause().getMessage(),
              liveRegions,
              Sizes.format(pinnedBytes));
      case EFAULT ->
          call.remedy(
              Reason.UNMAPPED,
              "Check that all of the range is mapped with these rights, and that no other thread"
                  + " frees it meanwhile."
                  + MemoryFaults.IF_ON_GPU);
      case EINVAL ->
          call.remedy(
              Reason.INVALID_ARGUMENT,
              "The device refuses this length, IOVA or set of rights; Device.capabilities() tells"
                  + " what it takes, and dmesg may say more.");
      case EOPNOTSUPP ->
          call.remedy(
              Reason.UNSUPPORTED, "The device lacks one of these rights or options: ask for less.");
      case EPERM ->
          call.remedy(
              Reason.UNAVAILABLE,
              "The memlock limit is not the cause: look for a seccomp, SELinux or AppArmor policy.");
      case EMFILE ->
          call.remedy(
              Reason.UNAVAILABLE, "The process has too many open files: raise 'ulimit -n'.");
      default -> call.remedy(Reason.DEVICE_ERROR, "The kernel's log (dmesg) may say why.");
    };
  }

  private boolean kernelPins() {
    return capabilities.pinning() == Pinning.KERNEL;
  }
}
