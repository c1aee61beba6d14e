package io.pindown.cli.internal.doctor;

import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.memory.TransparentHugePages;
import io.pindown.ffi.internal.os.KernelVersion;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.VerbsFork;
import io.pindown.ffi.internal.verbs.VerbsReport;
import java.util.Optional;

/** What {@code doctor} reads of the machine, apart from what it makes of it. */
record Machine(
    Optional<String> nativeProblem,
    VerbsReport verbs,
    Memlock memlock,
    Fork fork,
    HugePages hugePages,
    Optional<String> ioUringProblem,
    long ioUringDisabled,
    long maxMapCount) {

  /** The kernel's release is empty off Linux. */
  record Fork(String kernel, boolean copiesPinnedPages, boolean verbsTracks) {}

  record HugePages(String thpMode, long size, long total, long free) {}

  static Machine inspect(Pindown pindown) {
    // First, since it loads libibverbs, which is asked about fork below.
    VerbsReport verbs = VerbsReport.take();
    Optional<KernelVersion> kernel = KernelVersion.current();
    return new Machine(
        Libc.unavailable(),
        verbs,
        Memlock.current(),
        new Fork(
            kernel.map(KernelVersion::release).orElse(""),
            kernel.isPresent() && ProcessMemory.get().copiesPinnedPagesAtFork(),
            VerbsFork.status() == VerbsFork.Status.ENABLED),
        new HugePages(
            TransparentHugePages.mode(),
            Proc.meminfo("Hugepagesize").orElse(0),
            Proc.meminfo("HugePages_Total").orElse(0),
            Proc.meminfo("HugePages_Free").orElse(0)),
        tryIoUring(pindown),
        Proc.sysctl("kernel.io_uring_disabled").orElse(0),
        Proc.sysctl("vm.max_map_count").orElse(0));
  }

  private static Optional<String> tryIoUring(Pindown pindown) {
    try (Device _ = pindown.open("sim?pinning=kernel")) {
      return Optional.empty();
    } catch (PindownException e) {
      return Optional.of(Failures.message(e));
    }
  }
}
