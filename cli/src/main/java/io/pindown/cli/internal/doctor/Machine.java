package io.pindown.cli.internal.doctor;

import io.pindown.Capabilities;
import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.cli.internal.command.Failures;
import io.pindown.cli.internal.memory.TransparentHugePages;
import io.pindown.ffi.internal.os.Cgroups;
import io.pindown.ffi.internal.os.Cgroups.Limit;
import io.pindown.ffi.internal.os.Hugetlb;
import io.pindown.ffi.internal.os.KernelVersion;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.os.Numa;
import io.pindown.ffi.internal.os.Proc;
import io.pindown.ffi.internal.os.ProcessMemory;
import io.pindown.ffi.internal.os.VerbsTracker;
import io.pindown.ffi.internal.verbs.VerbsReport;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What {@code doctor} reads of the machine. */
record Machine(
    Optional<String> nativeProblem,
    VerbsReport verbs,
    Memlock memlock,
    Fork fork,
    HugePages hugePages,
    Optional<String> ioUringProblem,
    long ioUringDisabled,
    long maxMapCount,
    Map<String, List<Limit>> rdmaLimits,
    Nodes nodes,
    Map<String, Capabilities> adapters) {

  /** What happens to pinned pages at fork. The kernel is Linux's release, or else empty. */
  record Fork(String kernel, boolean copiesPinnedPages, boolean verbsTracks) {}

  /** The hugetlb pages of the pool's size, if that size is offered. */
  record HugePages(String thpMode, boolean offered, long total, long free, List<Limit> limits) {
    static HugePages inspect() {
      OptionalLong total = Proc.number(Hugetlb.countFile(Hugetlb.PAGE_SIZE));
      return new HugePages(
          TransparentHugePages.mode(),
          total.isPresent(),
          total.orElse(0),
          Hugetlb.free(Hugetlb.PAGE_SIZE),
          Cgroups.hugetlb(Hugetlb.PAGE_SIZE));
    }
  }

  /** The machine's NUMA nodes, those that this process may use, and that of each adapter. */
  record Nodes(
      Set<Integer> all, Set<Integer> cpus, Set<Integer> memory, Map<String, Integer> ofDevices) {
    boolean isNear(int node) {
      return cpus.contains(node) && memory.contains(node);
    }
  }

  static Machine inspect(Pindown pindown) {

    VerbsReport verbs = VerbsReport.take();
    String kernel = KernelVersion.CURRENT.release();
    Map<String, Capabilities> adapters = adapters(pindown);
    Map<String, Integer> nodes = new TreeMap<>();
    adapters.forEach(
        (name, adapter) -> adapter.numaNode().ifPresent(node -> nodes.put(name, node)));
    return new Machine(
        Libc.unavailable(),
        verbs,
        Memlock.current(),
        new Fork(kernel, ProcessMemory.get().copiesPinnedPagesAtFork(), VerbsTracker.isOn()),
        HugePages.inspect(),
        tryIoUring(pindown),
        Proc.sysctl("kernel.io_uring_disabled").orElse(0),
        Proc.sysctl("vm.max_map_count").orElse(0),
        verbs.kernelDevices().stream().collect(Collectors.toMap(name -> name, Cgroups::rdma)),
        new Nodes(Numa.nodes(), Numa.cpuNodes(), Numa.memoryNodes(), nodes),
        adapters);
  }

  private static Map<String, Capabilities> adapters(Pindown pindown) {
    Map<String, Capabilities> adapters = new TreeMap<>();
    for (DeviceInfo info : pindown.devices()) {
      if (info.isHardware()) {
        try (Device device = pindown.open(info.name())) {
          adapters.put(info.name(), device.capabilities());
        } catch (PindownException _) {
          // The check of devices says why it does not open.
        }
      }
    }
    return adapters;
  }

  private static Optional<String> tryIoUring(Pindown pindown) {
    try (Device _ = pindown.open("sim?pinning=kernel")) {
      return Optional.empty();
    } catch (PindownException e) {
      return Optional.of(Failures.message(e));
    }
  }
}
