package io.pindown.core.internal.diagnosis;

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
import io.pindown.ffi.internal.os.IoUringException;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;
import java.util.Optional;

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

  /** Explains a failure to register host memory. */
  public PindownException explain(ErrnoException failure, RegionRequest request) {
    Optional<Explanation> found =
        switch (failure.errno()) {
          case ENOMEM, EAGAIN, ENOSPC ->
              deviceLimit(failure).or(() -> processLimit(failure, request));
          case EFAULT, EINVAL, EOPNOTSUPP -> badMemory(failure, request);
          case EPERM -> kernelPins() ? ProcessLimits.noMemlockAtAll() : Optional.empty();
          default -> Optional.empty();
        };
    return found.orElseGet(() -> byNumberAlone(failure)).failure(operation(request), failure);
  }

  /** Explains a failure to register a dma-buf; {@code operation} follows "Cannot". */
  public PindownException explain(ErrnoException failure, String operation, DmaBuf buffer) {
    Optional<Explanation> found =
        switch (failure.errno()) {
          case ENOMEM, EAGAIN, ENOSPC -> deviceLimit(failure);
          default -> DmaBufFaults.find(failure, buffer);
        };
    return found.orElseGet(() -> byNumberAlone(failure)).failure(operation, failure);
  }

  /**
   * Returns an explained failure as it is, unless {@code vm.max_map_count} is its real cause. A
   * cache at a limit has a failure explained before each eviction, and must not pay for counting
   * all of the process's mappings each time.
   */
  public PindownException withMappingsCounted(PindownException explained, RegionRequest request) {
    boolean unsure =
        explained.reason() == Reason.TABLE_LIMIT || explained.reason() == Reason.OUT_OF_MEMORY;
    return unsure && kernelPins() && explained.getCause() instanceof ErrnoException failure
        ? ProcessLimits.mapCountIfReached()
            .map(explanation -> explanation.failure(operation(request), failure))
            .orElse(explained)
        : explained;
  }

  /** Explains a refused MADV_DONTFORK, in the process's own memory or in a simulated one. */
  public static PindownException explainAdvice(
      int errno, long address, long length, boolean ownMemory) {
    ErrnoException failure = new ErrnoException("madvise(MADV_DONTFORK)", errno);
    Explanation explanation;
    if (ownMemory && Libc.unavailable().isPresent()) {
      explanation = new Explanation(Reason.UNAVAILABLE, Libc.unavailable().orElseThrow() + ".");
    } else if (errno == EAGAIN) {
      // madvise reports a mapping that it could not split as EAGAIN, to tell it from a hole.
      explanation = ProcessLimits.mapCount();
    } else if (errno == ENOMEM) {
      Optional<Explanation> hole =
          ownMemory ? new MemoryFaults(address, length).hole() : Optional.empty();
      explanation = hole.orElse(MemoryFaults.SOME_HOLE);
    } else {
      explanation =
          new Explanation(
              Reason.UNPINNABLE,
              failure.getMessage()
                  + ". Register memory from an Arena or a pool, or open the device with fork=off"
                  + " if the process never forks.");
    }
    return explanation.failure(
        "protect %s at 0x%x from fork".formatted(Sizes.format(length), address), failure);
  }

  /**
   * Explains why a driver could not open a device, or create a domain, a queue or a connection.
   *
   * @param operation follows "Cannot"
   */
  public static PindownException explainCreation(
      String operation, String device, boolean hardware, boolean opening, Throwable thrown) {
    Throwable cause = thrown instanceof PindownException ? thrown.getCause() : thrown;
    if (hardware && cause instanceof ErrnoException e && e.errno() == EAGAIN) {
      return ProcessLimits.cgroup(device, opening, e).failure(operation, e);
    }
    if (thrown instanceof ErrnoException e && e.errno() == ENOMEM) {
      String remedy =
          "Close other endpoints or domains, ask for shorter queues, or raise the memlock limit"
              + " (ulimit -l), which queues count against too.";
      return Explanation.of(Reason.OUT_OF_MEMORY, e, remedy).failure(operation, e);
    }
    return DriverFailures.wrap(operation, thrown);
  }

  private String operation(RegionRequest request) {
    return "register " + request + " on " + device;
  }

  private Optional<Explanation> deviceLimit(ErrnoException failure) {
    if (liveRegions >= capabilities.maxRegions()) {
      return Explanation.found(
          Reason.KEY_LIMIT,
          "the device has no free key: it allows %d registrations and holds %d. Close regions, or"
              + " use a pool or a few large regions in place of many small ones.",
          capabilities.maxRegions(),
          liveRegions);
    }
    return failure.errno() == EAGAIN && kernelPins() && !(failure instanceof IoUringException)
        ? Optional.of(ProcessLimits.cgroup(device, false, failure))
        : Optional.empty();
  }

  private Optional<Explanation> processLimit(ErrnoException failure, RegionRequest request) {
    if (!kernelPins()) {
      return Optional.empty();
    }
    boolean ioUring = failure instanceof IoUringException;
    return ProcessLimits.memlock(request, pinnedBytes, ioUring)
        .or(() -> isMapped(request) ? Optional.empty() : faults(request).hole())
        .or(() -> ProcessLimits.systemMemory(request.length(), ioUring));
  }

  /** One system call, which avoids reading the list of mappings. */
  private static boolean isMapped(RegionRequest request) {
    long start = request.address() & -ProcessMemory.basePageSize();
    return Libc.unavailable().isEmpty()
        && Libc.isMapped(start, request.address() + request.length() - start);
  }

  private Explanation noRoomOnDevice(ErrnoException failure) {
    return new Explanation(
        Reason.TABLE_LIMIT,
        ("the device has no free key, or no room for the translation table (%s, and no limit of the process is"
                + " reached). This process holds %d registrations of %s on it; others share its"
                + " tables and keys. Close regions, register in slices, or use huge pages.")
            .formatted(failure.getMessage(), liveRegions, Sizes.format(pinnedBytes)));
  }

  private Optional<Explanation> badMemory(ErrnoException failure, RegionRequest request) {
    if (capabilities.pinning() == Pinning.SCRIPTED) {
      return Optional.empty();
    }
    MemoryFaults faults = faults(request);
    boolean write = request.access().includes(Access.LOCAL_WRITE);
    Optional<Explanation> found = faults.hole().or(() -> faults.protection(write));
    if (failure.errno() == EINVAL) {
      return found.or(faults::splitHugePage);
    }
    // Older io_uring says EOPNOTSUPP for a file; from verbs it is about the rights or options.
    boolean aboutPages = failure.errno() == EFAULT || failure instanceof IoUringException;
    return aboutPages ? found.or(() -> faults.unpinnable(write)) : found;
  }

  private Explanation byNumberAlone(ErrnoException failure) {
    return switch (failure.errno()) {
      case ENOMEM, EAGAIN, ENOSPC -> noRoomOnDevice(failure);
      case EFAULT ->
          Explanation.of(
              Reason.UNMAPPED,
              failure,
              "Check that all of the range is mapped with these rights, and that no other thread"
                  + " frees it meanwhile."
                  + MemoryFaults.IF_ON_GPU);
      case EINVAL ->
          Explanation.of(
              Reason.INVALID_ARGUMENT,
              failure,
              "The device refuses this length, IOVA or set of rights; Device.capabilities() tells"
                  + " what it takes, and dmesg may say more.");
      case EOPNOTSUPP ->
          Explanation.of(
              Reason.UNSUPPORTED,
              failure,
              "The device lacks one of these rights or options: ask for less.");
      case EPERM ->
          Explanation.of(
              Reason.UNAVAILABLE,
              failure,
              "The memlock limit is not the cause: look for a seccomp, SELinux or AppArmor policy.");
      case EMFILE ->
          Explanation.of(
              Reason.UNAVAILABLE,
              failure,
              "The process has too many open files: raise 'ulimit -n'.");
      default ->
          Explanation.of(Reason.DEVICE_ERROR, failure, "The kernel's log (dmesg) may say why.");
    };
  }

  private boolean kernelPins() {
    return capabilities.pinning() == Pinning.KERNEL;
  }

  private static MemoryFaults faults(RegionRequest request) {
    return new MemoryFaults(request.address(), request.length());
  }
}
