package io.pindown.cli.internal.doctor;

import static io.pindown.cli.internal.doctor.Finding.Remedy.docker;
import static io.pindown.cli.internal.doctor.Finding.Remedy.kubernetes;
import static io.pindown.cli.internal.doctor.Finding.Remedy.shell;
import static io.pindown.cli.internal.doctor.Finding.Remedy.systemd;

import io.pindown.cli.internal.doctor.Machine.Nodes;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The checks of the distance between the process and the adapters. */
final class PlacementFindings {
  private PlacementFindings() {}

  /** Returns no finding on a machine with one NUMA node. */
  static List<Finding> of(Nodes nodes) {
    if (nodes.all().size() < 2) {
      return List.of();
    }
    // A process that is bound near one adapter is rightly far from those of other nodes.
    boolean nearOne = nodes.ofDevices().values().stream().anyMatch(node -> isNear(nodes, node));
    return nodes.ofDevices().entrySet().stream()
        .map(device -> finding(nodes, device.getKey(), device.getValue(), nearOne))
        .toList();
  }

  private static Finding finding(Nodes nodes, String device, int node, boolean nearOne) {
    String where =
        "%s is on NUMA node %d. This process runs on %s, with memory from %s."
            .formatted(device, node, inWords(nodes.cpus()), inWords(nodes.memory()));
    if (isNear(nodes, node)) {
      return Finding.ok(
          "numa",
          nodes.cpus().size() == 1
              ? where
              : where + " 'numactl --cpunodebind=%d' keeps it near the adapter.".formatted(node));
    }
    String far =
        where + " Its transfers cross between nodes, which adds latency and can cap bandwidth.";
    if (nearOne) {
      return Finding.ok("numa", far + " Another adapter is near.");
    }
    return Finding.warning(
        "numa",
        far,
        shell("start it with 'numactl --cpunodebind=%d --preferred=%d'".formatted(node, node)),
        systemd("set NUMAPolicy=preferred, NUMAMask=%d and CPUAffinity=numa".formatted(node)),
        docker(
            "pass --cpuset-mems %d, and --cpuset-cpus as in /sys/devices/system/node/node%d/cpulist"
                .formatted(node, node)),
        kubernetes(
            "use a Guaranteed pod, on a node whose topology manager policy is single-numa-node"));
  }

  private static boolean isNear(Nodes nodes, int node) {
    return nodes.cpus().contains(node) && nodes.memory().contains(node);
  }

  private static String inWords(Set<Integer> nodes) {
    return (nodes.size() == 1 ? "node " : "nodes ")
        + nodes.stream().sorted().map(String::valueOf).collect(Collectors.joining(", "));
  }
}
