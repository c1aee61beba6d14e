package io.pindown.cli.internal.doctor;

import com.google.common.base.Joiner;
import io.pindown.cli.internal.doctor.Finding.Status;
import io.pindown.cli.internal.doctor.Machine.Fork;
import io.pindown.cli.internal.doctor.Machine.HugePages;
import io.pindown.cli.internal.doctor.Machine.Nodes;
import io.pindown.cli.internal.memory.TransparentHugePages;
import io.pindown.cli.internal.output.Words;
import io.pindown.ffi.internal.os.Cgroups.Limit;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.spi.Sizes;
import java.util.Set;
import java.util.TreeSet;

/** The checks of the kernel's handling of memory, and of its distance from the adapters. */
record MemoryChecks(Machine machine, DoctorReport report) {
  /** The usual default. Below it, a pool and a few buffers do not fit. */
  private static final long USUAL_MEMLOCK = 8 << 20;

  /** Enough for a default cache of 65,536 entries, each of which may split a mapping in three. */
  private static final long AMPLE_MAP_COUNT = 262_144;

  private static final long DEFAULT_MAP_COUNT = 65_530;

  void run() {
    if (!machine.fork().kernel().isEmpty()) {
      memlock(machine.memlock());
      fork(machine.fork());
      hugePages(machine.hugePages());
      ioUring();
      mapCount(machine.maxMapCount());
    }
    if (machine.nodes().all().size() > 1) {
      machine.nodes().ofDevices().forEach(this::numa);
    }
  }

  private void memlock(Memlock memlock) {
    String limit = "The locked-memory limit (RLIMIT_MEMLOCK) is " + inWords(memlock.soft());
    if (memlock.soft() == Long.MAX_VALUE) {
      report.ok("memlock", limit + ".");
    } else if (memlock.exempt()) {
      String advice = "Run doctor as the application's user too.";
      report.ok("memlock", "%s, but CAP_IPC_LOCK lifts it for this process. %s", limit, advice);
    } else {
      Status status = Status.problemIf(memlock.soft() < USUAL_MEMLOCK);
      String summary = "%s (hard limit: %s). Registration fails once that much is pinned.";
      Finding finding = report.add(status, "memlock", summary, limit, inWords(memlock.hard()));
      Memlock.REMEDIES.forEach(remedy -> finding.in(remedy.where(), remedy.how()));
    }
  }

  private void fork(Fork fork) {
    if (fork.verbsTracks()) {
      String summary =
          "libibverbs' own fork tracking is on, which costs system calls in every registration, and"
              + " milliseconds with RDMAV_HUGEPAGES_SAFE. Pindown does not need it.";
      report
          .warn("fork", summary)
          .shell("unset RDMAV_FORK_SAFE, IBV_FORK_SAFE and RDMAV_HUGEPAGES_SAFE")
          .systemd("set UnsetEnvironment=RDMAV_FORK_SAFE IBV_FORK_SAFE RDMAV_HUGEPAGES_SAFE")
          .docker("remove those variables from the image's ENV and from --env")
          .kubernetes("remove those variables from the image and from the container's env");
    } else if (fork.copiesPinnedPages()) {
      String summary = "Linux %s copies pinned pages at fork, so keys stay valid at no cost.";
      report.ok("fork", summary, fork.kernel());
    } else {
      String summary =
          "Linux %s is not known to copy pinned pages at fork. Pindown keeps keys valid with MADV_DONTFORK, so a forked child lacks the registered pages.";
      String remedy =
          "run the host on Linux 5.12 or later; until then take small buffers from a RegionPool";
      report.warn("fork", summary, fork.kernel()).anywhere(remedy);
    }
  }

  /** Counts the pool's page size only: vm.nr_hugepages is in the default size, which may differ. */
  private void hugePages(HugePages pages) {
    String size = Sizes.format(Hugetlb.PAGE_SIZE);
    String reserved = Words.number(pages.free()) + " of " + Words.number(pages.total()) + " free";
    String none = pages.offered() ? "none reserved" : "this kernel has none";
    String summary =
        "Transparent huge pages: %s. Hugetlb pages of %s, the size that the pool uses: %s."
            .formatted(pages.thpMode(), size, pages.total() == 0 ? none : reserved);
    long usable = pages.free();
    if (!pages.limits().isEmpty()
        && pages.limits().getFirst().headroom() / Hugetlb.PAGE_SIZE < usable) {
      Limit limit = pages.limits().getFirst();
      usable = limit.headroom() / Hugetlb.PAGE_SIZE;
      summary +=
          " The hugetlb cgroup allows %s more, in %s."
              .formatted(Words.number(usable), limit.file());
    }
    if (usable > 0 || TransparentHugePages.areOn(pages.thpMode())) {
      report.ok("huge-pages", "%s", summary);
      return;
    }
    String cost = "On small pages, pinning is slower and the adapter's table is larger.";
    Finding finding = report.warn("huge-pages", "%s %s", summary, cost);
    String enable = "as root, run '" + TransparentHugePages.ENABLE + "'";
    if (!pages.offered()) {
      finding.anywhere("on the host, " + enable);
    } else if (usable < pages.free()) {
      finding.shell(enable + ", or raise the limit in that file");
      finding.kubernetes("request more hugepages-2Mi in the pod's limits");
    } else {
      long count = pages.total() + (1 << 30) / Hugetlb.PAGE_SIZE;
      String file = Hugetlb.countFile(Hugetlb.PAGE_SIZE);
      String echo = "'echo " + count + " > " + file + "'";
      finding
          .shell(enable + ", or reserve 1 GiB in pages of " + size + " with " + echo)
          .systemd("put 'w %s - - - - %d' in a file in /etc/tmpfiles.d".formatted(file, count))
          .docker("do the same on the host")
          .kubernetes("reserve pages on the node, and request hugepages-2Mi in the pod's limits");
    }
  }

  private void ioUring() {
    if (machine.ioUringProblem().isEmpty()) {
      report.ok("io_uring", "Works, so the simulator takes real kernel pins.");
      return;
    }
    String summary = "Real devices do not need it, but the simulator pins nothing. %s";
    Finding finding = report.warn("io_uring", summary, machine.ioUringProblem().get());
    if (machine.nativeProblem().isPresent() || machine.memlock().headroom() < USUAL_MEMLOCK) {
      finding.anywhere("fix the problem above, and run doctor again");
    } else if (machine.ioUringDisabled() != 0) {
      finding.anywhere("as root on the host, run 'sysctl kernel.io_uring_disabled=0'");
    } else {
      finding
          .shell("use Linux 5.19 or later, built with CONFIG_IO_URING")
          .systemd("if the unit has a SystemCallFilter, add @aio to it")
          .docker("pass --security-opt seccomp=FILE, with a profile that allows the io_uring calls")
          .kubernetes("set securityContext.seccompProfile to such a Localhost profile");
    }
  }

  private void mapCount(long limit) {
    boolean splits = !machine.fork().copiesPinnedPages() || machine.fork().verbsTracks();
    String summary = "vm.max_map_count is " + Words.number(limit) + ".";
    if (limit == 0) {
      report.warn("max-map-count", "vm.max_map_count cannot be read.").anywhere("mount /proc");
    } else if (limit >= (splits ? AMPLE_MAP_COUNT : DEFAULT_MAP_COUNT)) {
      report.ok("max-map-count", summary + (splits ? "" : " Registration adds no mappings here."));
    } else {
      String split = " Fork protection adds up to two mappings for each registration.";
      report
          .warn("max-map-count", summary + (splits ? split : " That is below the usual 65,530."))
          .shell("as root, run 'sysctl vm.max_map_count=1048576'")
          .systemd("put vm.max_map_count=1048576 in a file in /etc/sysctl.d")
          .docker("set it on the host; a container cannot")
          .kubernetes("set it on the node; a pod's sysctls cannot");
    }
  }

  private void numa(String device, int node) {
    Nodes nodes = machine.nodes();
    String where =
        "%s is on NUMA node %d. This process runs on %s, with memory from %s."
            .formatted(device, node, inWords(nodes.cpus()), inWords(nodes.memory()));
    String far = "%s Its transfers cross between nodes, which adds latency and can cap bandwidth.";
    if (nodes.isNear(node)) {
      String bind = " 'numactl --cpunodebind=%d' keeps it near the adapter.".formatted(node);
      report.ok("numa", "%s%s", where, nodes.cpus().size() == 1 ? "" : bind);
    } else if (nodes.ofDevices().values().stream().anyMatch(nodes::isNear)) {
      // A process that is bound near one adapter is rightly far from those of other nodes.
      report.ok("numa", far + " Another adapter is near.", where);
    } else {
      String cpus = "/sys/devices/system/node/node" + node + "/cpulist";
      report
          .warn("numa", far, where)
          .shell("start it with 'numactl --cpunodebind=%d --preferred=%d'".formatted(node, node))
          .systemd("set NUMAPolicy=preferred, NUMAMask=%d and CPUAffinity=numa".formatted(node))
          .docker("pass --cpuset-mems %d, and --cpuset-cpus as in %s".formatted(node, cpus))
          .kubernetes(
              "use a Guaranteed pod, on a node whose topology manager policy is single-numa-node");
    }
  }

  private static String inWords(long limit) {
    return limit == Long.MAX_VALUE ? "unlimited" : Sizes.format(limit);
  }

  private static String inWords(Set<Integer> nodes) {
    return (nodes.size() == 1 ? "node " : "nodes ") + Joiner.on(", ").join(new TreeSet<>(nodes));
  }
}
