package io.pindown.core.internal.diagnosis;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.os.Cgroups;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.spi.RegionRequest;
import io.pindown.spi.Sizes;

/** The limits of the process and the machine that a registration can run into. */
final class ProcessLimits {
  /** A refused split leaves the count at the limit, but a rollback may have freed a few. */
  private static final int MAP_COUNT_SLACK = 8;

  /** An endpoint is several objects, and those that were created before the refusal are gone. */
  private static final int CGROUP_SLACK = 8;

  private ProcessLimits() {}

  /**
   * Explains an EAGAIN from an adapter, which is how the kernel reports an rdma cgroup's limit.
   * Only opening the device needs a handle.
   */
  static PindownException cgroup(FailedCall call, String device, boolean opening) {
    for (Cgroups.Limit limit : Cgroups.rdma(device)) {
      boolean handles = limit.resource().equals(Cgroups.HCA_HANDLE);
      if (handles ? opening && limit.headroom() == 0 : limit.headroom() <= CGROUP_SLACK) {
        String what = handles ? "open handles" : "regions, domains and queues";
        return call.because(
            Reason.CGROUP_LIMIT,
            "the rdma cgroup allows %d %s of %s (%s in %s), and its processes have %d. Close some, or %s.",
            limit.max(),
            what,
            device,
            limit.resource(),
            limit.file(),
            limit.used(),
            Cgroups.RDMA_REMEDY);
      }
    }
    return call.because(
        Reason.CGROUP_LIMIT,
        "%s, which is how an rdma cgroup refuses. No group that this process can see is at its"
            + " limit, so look at rdma.max of the groups outside its container. If those have room"
            + " too, the adapter itself is out of resources.",
        call.cause().getMessage());
  }

  static void checkMemlock(FailedCall call, RegionRequest request, long devicePinned) {
    Memlock memlock = Memlock.current();
    long page = ProcessMemory.basePageSize();
    long asked = ((request.address() & (page - 1)) + request.length() + page - 1) & -page;
    long pinned = Math.max(memlock.pinned(), devicePinned);
    boolean over = Long.compareUnsigned(pinned + asked, memlock.soft()) > 0;
    // io_uring has no table to fill, and charges more than this process can see.
    if (memlock.applies() && (over || call.isIoUring())) {
      String hidden =
          " The simulator pins through io_uring, which also charges its rings, the pins of this"
              + " user's other processes, and a whole huge page for any part of one.";
      throw call.because(
          Reason.MEMLOCK_LIMIT,
          "the memlock limit (RLIMIT_MEMLOCK) is %s, the process has %s pinned, and this asks for"
              + " %s more.%s %s",
          Sizes.format(memlock.soft()),
          Sizes.format(pinned),
          Sizes.format(asked),
          over ? "" : hidden,
          memlock.advice());
    }
  }

  static void checkMemlockAboveZero(FailedCall call) {
    Memlock memlock = Memlock.current();
    if (memlock.applies() && memlock.soft() == 0) {
      throw call.because(
          Reason.MEMLOCK_LIMIT,
          "the memlock limit (RLIMIT_MEMLOCK) is 0 bytes, so nothing can be pinned. %s",
          memlock.advice());
    }
  }

  /** For io_uring this is the only cause left, even if the machine as a whole has enough. */
  static void checkSystemMemory(FailedCall call, long length) {
    long available = Proc.meminfo("MemAvailable").orElse(Long.MAX_VALUE);
    // What is resident already needs no more memory to be pinned.
    long resident = Proc.status("VmRSS").orElse(0) + Proc.status("HugetlbPages").orElse(0);
    if (length - resident > available || call.isIoUring()) {
      throw call.because(
          Reason.OUT_OF_MEMORY,
          "the kernel found no memory for the pages or their tables; the machine has %d MiB"
              + " available. Register less, free memory, or raise the container's memory limit.",
          available >> 20);
    }
  }

  static boolean isAtMapCount() {
    long limit = Proc.sysctl("vm.max_map_count").orElse(Long.MAX_VALUE);
    return Proc.lineCount("/proc/self/maps") >= limit - MAP_COUNT_SLACK;
  }

  static PindownException mapCount(FailedCall call) {
    long limit = Proc.sysctl("vm.max_map_count").orElse(0);
    return call.because(
        Reason.MAP_COUNT_LIMIT,
        "the process has %d mappings and vm.max_map_count is %d; each range that is kept from fork"
            + " can add two. Use a pool or fewer, larger regions, or raise it with 'sysctl -w"
            + " vm.max_map_count=%d'.",
        Proc.lineCount("/proc/self/maps"),
        limit,
        4 * limit);
  }
}
