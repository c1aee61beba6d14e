package io.pindown.cli.internal.doctor;

import static io.pindown.cli.internal.doctor.Finding.Remedy.anywhere;
import static io.pindown.cli.internal.doctor.Finding.Remedy.docker;
import static io.pindown.cli.internal.doctor.Finding.Remedy.kubernetes;
import static io.pindown.cli.internal.doctor.Finding.Remedy.shell;
import static io.pindown.cli.internal.doctor.Finding.Remedy.systemd;

import io.pindown.cli.internal.doctor.Finding.Remedy;
import io.pindown.cli.internal.doctor.Finding.Status;
import io.pindown.cli.internal.doctor.Machine.Fork;
import io.pindown.cli.internal.doctor.Machine.HugePages;
import io.pindown.cli.internal.memory.TransparentHugePages;
import io.pindown.cli.internal.output.Words;
import io.pindown.ffi.internal.os.Cgroups.Limit;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.spi.Sizes;
import java.util.List;
import java.util.Optional;

/** The checks of the kernel's handling of memory. */
final class MemoryFindings {
  /** The usual default. Below it, a pool and a few buffers do not fit. */
  private static final long USUAL_MEMLOCK = 8 << 20;

  /**
   * Enough for a full default cache of 65,536 entries, each of which may split a mapping in three.
   */
  private static final long AMPLE_MAP_COUNT = 262_144;

  private static final long DEFAULT_MAP_COUNT = 65_530;

  private static final long ADVISED_HUGETLB_BYTES = 1 << 30;

  private MemoryFindings() {}

  static List<Finding> of(Machine machine) {
    if (machine.fork().kernel().isEmpty()) {
      return List.of();
    }
    return List.of(
        memlock(machine.memlock()),
        fork(machine.fork()),
        hugePages(machine.hugePages()),
        ioUring(machine),
        mapCount(machine));
  }

  private static Finding memlock(Memlock memlock) {
    if (memlock.soft() == Long.MAX_VALUE) {
      return Finding.ok("memlock", "The locked-memory limit (RLIMIT_MEMLOCK) is unlimited.");
    }
    String limit = "The locked-memory limit (RLIMIT_MEMLOCK) is " + Sizes.format(memlock.soft());
    if (memlock.exempt()) {
      return Finding.ok(
          "memlock",
          limit
              + ", but CAP_IPC_LOCK lifts it for this process. Run doctor as the application's user too.");
    }
    String hard = memlock.hard() == Long.MAX_VALUE ? "unlimited" : Sizes.format(memlock.hard());
    return new Finding(
        "memlock",
        memlock.soft() < USUAL_MEMLOCK ? Status.PROBLEM : Status.WARNING,
        limit + " (hard limit: " + hard + "). Registration fails once that much is pinned.",
        Memlock.REMEDIES.stream().map(Remedy::new).toList());
  }

  private static Finding fork(Fork fork) {
    if (fork.verbsTracks()) {
      return Finding.warning(
          "fork",
          "libibverbs' own fork tracking is on, which costs system calls in every registration, and"
              + " milliseconds with RDMAV_HUGEPAGES_SAFE. Pindown does not need it.",
          shell("unset RDMAV_FORK_SAFE, IBV_FORK_SAFE and RDMAV_HUGEPAGES_SAFE"),
          systemd("set UnsetEnvironment=RDMAV_FORK_SAFE IBV_FORK_SAFE RDMAV_HUGEPAGES_SAFE"),
          docker("remove those variables from the image's ENV and from --env"),
          kubernetes("remove those variables from the image and from the container's env"));
    }
    return fork.copiesPinnedPages()
        ? Finding.ok(
            "fork",
            "Linux "
                + fork.kernel()
                + " copies pinned pages at fork, so keys stay valid at no cost.")
        : Finding.warning(
            "fork",
            "Linux %s is not known to copy pinned pages at fork. Pindown keeps keys valid with MADV_DONTFORK, so a forked child lacks the registered pages."
                .formatted(fork.kernel()),
            anywhere(
                "run the host on Linux 5.12 or later; until then take small buffers from a RegionPool"));
  }

  /**
   * Counts the pool's page size only: vm.nr_hugepages is in the default size, which may be another.
   */
  private static Finding hugePages(HugePages pages) {
    String size = Sizes.format(Hugetlb.PAGE_SIZE);
    Optional<Limit> limit = pages.limits().stream().findFirst();
    long usable =
        Math.min(
            pages.free(), limit.map(Limit::headroom).orElse(Long.MAX_VALUE) / Hugetlb.PAGE_SIZE);
    boolean limited = usable < pages.free();
    String summary =
        "Transparent huge pages: %s. Hugetlb pages of %s, the size that the pool uses: %s.%s"
            .formatted(
                pages.thpMode(),
                size,
                reserved(pages),
                limited
                    ? " The hugetlb cgroup allows %s more, in %s."
                        .formatted(Words.number(usable), limit.orElseThrow().file())
                    : "");
    if (usable > 0 || TransparentHugePages.areOn(pages.thpMode())) {
      return Finding.ok("huge-pages", summary);
    }
    summary += " On small pages, pinning is slower and the adapter's table is larger.";
    String enable = "as root, run '" + TransparentHugePages.ENABLE + "'";
    if (!pages.offered()) {
      return Finding.warning("huge-pages", summary, anywhere("on the host, " + enable));
    }
    if (limited) {
      return Finding.warning(
          "huge-pages",
          summary,
          shell(enable + ", or raise the limit in that file"),
          kubernetes("request more hugepages-2Mi in the pod's limits"));
    }
    long count = pages.total() + ADVISED_HUGETLB_BYTES / Hugetlb.PAGE_SIZE;
    String file = Hugetlb.SYSFS_FOLDER + "/nr_hugepages";
    return Finding.warning(
        "huge-pages",
        summary,
        shell(
            "%s, or reserve %s in pages of %s with 'echo %d > %s'"
                .formatted(enable, Sizes.format(ADVISED_HUGETLB_BYTES), size, count, file)),
        systemd("put 'w %s - - - - %d' in a file in /etc/tmpfiles.d".formatted(file, count)),
        docker("do the same on the host"),
        kubernetes("reserve pages on the node, and request hugepages-2Mi in the pod's limits"));
  }

  private static String reserved(HugePages pages) {
    if (pages.total() == 0) {
      return pages.offered() ? "none reserved" : "this kernel has none";
    }
    return Words.number(pages.free()) + " of " + Words.number(pages.total()) + " free";
  }

  private static Finding ioUring(Machine machine) {
    if (machine.ioUringProblem().isEmpty()) {
      return Finding.ok("io_uring", "Works, so the simulator takes real kernel pins.");
    }
    String summary =
        "Real devices do not need it, but the simulator pins nothing. "
            + machine.ioUringProblem().get();
    if (machine.nativeProblem().isPresent() || machine.memlock().headroom() < USUAL_MEMLOCK) {
      return Finding.warning(
          "io_uring", summary, anywhere("fix the problem above, and run doctor again"));
    }
    if (machine.ioUringDisabled() != 0) {
      return Finding.warning(
          "io_uring",
          summary,
          anywhere("as root on the host, run 'sysctl kernel.io_uring_disabled=0'"));
    }
    return Finding.warning(
        "io_uring",
        summary,
        shell("use Linux 5.19 or later, built with CONFIG_IO_URING"),
        systemd("if the unit has a SystemCallFilter, add @aio to it"),
        docker("pass --security-opt seccomp=FILE, with a profile that allows the io_uring calls"),
        kubernetes("set securityContext.seccompProfile to such a Localhost profile"));
  }

  private static Finding mapCount(Machine machine) {
    long limit = machine.maxMapCount();
    if (limit == 0) {
      return Finding.warning(
          "max-map-count", "vm.max_map_count cannot be read.", anywhere("mount /proc"));
    }
    boolean splits = !machine.fork().copiesPinnedPages() || machine.fork().verbsTracks();
    String summary = "vm.max_map_count is " + Words.number(limit) + ".";
    if (limit >= (splits ? AMPLE_MAP_COUNT : DEFAULT_MAP_COUNT)) {
      return Finding.ok(
          "max-map-count", summary + (splits ? "" : " Registration adds no mappings here."));
    }
    return Finding.warning(
        "max-map-count",
        summary
            + (splits
                ? " Fork protection adds up to two mappings for each registration."
                : " That is below the usual 65,530."),
        shell("as root, run 'sysctl vm.max_map_count=1048576'"),
        systemd("put vm.max_map_count=1048576 in a file in /etc/sysctl.d"),
        docker("set it on the host; a container cannot"),
        kubernetes("set it on the node; a pod's sysctls cannot"));
  }
}
