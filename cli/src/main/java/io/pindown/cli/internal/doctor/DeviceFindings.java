package io.pindown.cli.internal.doctor;

import static io.pindown.cli.internal.doctor.Finding.Remedy.anywhere;
import static io.pindown.cli.internal.doctor.Finding.Remedy.docker;
import static io.pindown.cli.internal.doctor.Finding.Remedy.kubernetes;
import static io.pindown.cli.internal.doctor.Finding.Remedy.shell;
import static io.pindown.cli.internal.doctor.Finding.Remedy.systemd;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.DriverInfo;
import io.pindown.Promise;
import io.pindown.cli.internal.doctor.Finding.Remedy;
import io.pindown.cli.internal.doctor.Finding.Status;
import io.pindown.cli.internal.output.Words;
import io.pindown.ffi.internal.os.Cgroups;
import io.pindown.ffi.internal.os.Cgroups.Limit;
import io.pindown.ffi.internal.verbs.VerbsReport;
import io.pindown.ffi.internal.verbs.VerbsReport.DeviceReport;
import io.pindown.ffi.internal.verbs.VerbsReport.PortReport;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The checks of each layer between the JVM and a port. */
final class DeviceFindings {
  private static final List<Remedy> INSTALL =
      List.of(
          anywhere(
              "install libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (Fedora,"
                  + " RHEL); for a container, in its image"));

  private static final Remedy[] EXPOSE = {
    shell(
        "as root, run 'modprobe ib_uverbs'; /dev/infiniband/uverbs* must be readable and writable"),
    systemd("set PrivateDevices=no; with a DevicePolicy, add DeviceAllow=char-infiniband_verbs rw"),
    docker("pass --device /dev/infiniband, and for RoCE --network host"),
    kubernetes("request the resource of the cluster's RDMA device plugin in the pod's limits")
  };

  private DeviceFindings() {}

  static List<Finding> of(Machine machine, List<DriverInfo> drivers) {
    VerbsReport verbs = machine.verbs();
    List<Finding> findings = new ArrayList<>(List.of(nativeAccess(machine)));
    findings.addAll(drivers(drivers));
    if (machine.nativeProblem().isPresent()) {
      return findings;
    }
    // Missing software is a problem only if there is an adapter that needs it.
    Status ifMissing = verbs.kernelDevices().isEmpty() ? Status.WARNING : Status.PROBLEM;
    findings.add(
        verbs
            .libraryProblem()
            .map(why ->
                new Finding(
                    "libibverbs", ifMissing, "Unusable, because " + Words.sentence(why), INSTALL))
            .orElse(Finding.ok("libibverbs", "libibverbs.so.1 loads.")));
    findings.add(rdmaCm(machine));
    findings.add(providers(verbs, ifMissing));
    findings.addAll(devices(machine));
    machine.adapters().forEach((device, adapter) -> findings.add(operations(device, adapter)));
    machine.adapters().forEach((device, adapter) -> findings.add(keys(device, adapter)));
    new TreeMap<>(machine.rdmaLimits())
        .forEach((device, limits) -> limits.forEach(limit -> findings.add(cgroup(device, limit))));
    return findings;
  }

  /** Only iWARP cannot connect at all without it. */
  private static Finding rdmaCm(Machine machine) {
    boolean needed =
        machine.adapters().values().stream()
            .anyMatch(adapter -> adapter.lacks().contains(Promise.FAILURE_NAMES_CAUSE));
    return machine
        .verbs()
        .rdmaCmProblem()
        .map(why ->
            new Finding(
                "librdmacm",
                needed ? Status.PROBLEM : Status.WARNING,
                "Adapters have no Handshake.RDMA_CM, and iWARP no endpoints, because "
                    + Words.sentence(why),
                List.of(
                    anywhere("install librdmacm1 (Debian, Ubuntu) or librdmacm (Fedora, RHEL)"))))
        .orElse(Finding.ok("librdmacm", "librdmacm.so.1 loads."));
  }

  private static Finding operations(String device, Capabilities adapter) {
    String itself = operations(adapter.adapterAccess()::includes);
    String cpu =
        operations(
            right -> adapter.access().includes(right) && !adapter.adapterAccess().includes(right));
    return Finding.ok(
        "operations",
        "%s itself serves: %s. The target's CPU serves: %s.".formatted(device, itself, cpu));
  }

  private static Finding keys(String device, Capabilities adapter) {
    String kind =
        switch (adapter.keys()) {
          case TABLE -> "an entry in a table, which costs tens of nanoseconds";
          case WINDOW -> "a memory window, which costs a request to the adapter and no system call";
          case REGISTRATION ->
              "a second registration, which costs a system call and counts against the memlock limit again. For trusted peers, withSharedKeys(true) avoids that";
        };
    return Finding.ok("keys", "On %s a remote key is %s.".formatted(device, kind));
  }

  private static String operations(Predicate<Access> served) {
    List<String> names =
        Stream.of(
                Map.entry(Access.REMOTE_READ, "reads"),
                Map.entry(Access.REMOTE_WRITE, "writes"),
                Map.entry(Access.REMOTE_ATOMIC, "atomic operations"))
            .filter(operation -> served.test(operation.getKey()))
            .map(Map.Entry::getValue)
            .toList();
    return names.isEmpty() ? "nothing" : String.join(", ", names);
  }

  private static Finding cgroup(String device, Limit limit) {
    boolean handles = limit.resource().equals(Cgroups.HCA_HANDLE);
    return new Finding(
        "rdma-cgroup",
        isExhausted(limit) ? Status.PROBLEM : Status.WARNING,
        "The rdma cgroup limits %s to %s (%s), with %s in use. It is set in %s."
            .formatted(
                device,
                Words.count(limit.max(), handles ? "open handle" : "object"),
                handles ? limit.resource() : limit.resource() + ": regions, domains and queues",
                Words.number(limit.used()),
                limit.file()),
        List.of(anywhere(Cgroups.RDMA_REMEDY)));
  }

  /** A transfer needs a domain, a region, a completion queue and a queue pair. */
  private static boolean isExhausted(Limit limit) {
    return limit.headroom() < (limit.resource().equals(Cgroups.HCA_HANDLE) ? 1 : 4);
  }

  private static Finding unopened(Machine machine, String device, String why) {
    boolean noHandle =
        machine.rdmaLimits().getOrDefault(device, List.of()).stream()
            .anyMatch(limit -> limit.resource().equals(Cgroups.HCA_HANDLE) && isExhausted(limit));
    return noHandle
        ? Finding.problem(
            "devices",
            device + " cannot be opened, because the rdma cgroup allows no more handles.",
            anywhere("see rdma-cgroup below"))
        : Finding.problem("devices", device + ": " + why, EXPOSE);
  }

  private static Finding nativeAccess(Machine machine) {
    if (machine.nativeProblem().isEmpty()) {
      return Finding.ok(
          "native-access",
          "Granted here. An application needs --enable-native-access=ALL-UNNAMED on the class path,"
              + " or =io.pindown.ffi on the module path.");
    }
    return Finding.problem(
        "native-access",
        "No device can be reached, because " + Words.sentence(machine.nativeProblem().get()),
        anywhere(
            "on Linux, start the JVM with --enable-native-access=ALL-UNNAMED, or put that in the"
                + " variable JDK_JAVA_OPTIONS; elsewhere only 'sim?pinning=none' works"));
  }

  private static List<Finding> drivers(List<DriverInfo> drivers) {
    List<Finding> findings = new ArrayList<>();
    List<String> loaded =
        drivers.stream().filter(DriverInfo::isLoaded).map(DriverInfo::name).toList();
    findings.add(Finding.ok("drivers", "Loaded: " + String.join(", ", loaded) + "."));
    for (DriverInfo driver : drivers) {
      if (!driver.isLoaded()) {
        findings.add(
            Finding.warning(
                "drivers",
                Words.notLoaded(driver),
                anywhere("remove its jar, or get one that is built for this version of Pindown")));
      }
    }
    return findings;
  }

  private static Finding providers(VerbsReport verbs, Status ifMissing) {
    if (!verbs.providers().isEmpty()) {
      return Finding.ok("providers", String.join(", ", verbs.providers()) + ".");
    }
    return verbs.devices().isEmpty()
        ? new Finding(
            "providers",
            ifMissing,
            "None in /etc/libibverbs.d, so libibverbs can drive no adapter.",
            INSTALL)
        : Finding.ok("providers", "None in /etc/libibverbs.d, but libibverbs finds its own.");
  }

  private static List<Finding> devices(Machine machine) {
    VerbsReport verbs = machine.verbs();
    List<Finding> findings = new ArrayList<>();
    List<String> hidden = new ArrayList<>(verbs.kernelDevices());
    for (DeviceReport device : verbs.devices()) {
      hidden.remove(device.name());
      findings.add(
          device
              .problem()
              .map(why -> unopened(machine, device.name(), why))
              .orElse(Finding.ok("devices", device.name() + ": " + device.description())));
      boolean anyActive = device.ports().stream().anyMatch(PortReport::active);
      device.ports().forEach(port -> findings.add(port(device.name(), port, anyActive)));
    }
    if (!hidden.isEmpty()) {
      findings.add(
          new Finding(
              "devices",
              verbs.devices().isEmpty() ? Status.PROBLEM : Status.WARNING,
              "The kernel has %s, which libibverbs does not list: a provider or the device file is missing."
                  .formatted(String.join(", ", hidden)),
              List.of(EXPOSE)));
    }
    if (findings.isEmpty()) {
      findings.add(
          Finding.warning(
              "devices",
              "No RDMA device, because %s Only the simulator and fabric:tcp can work."
                  .formatted(Words.sentence(verbs.listProblem().orElse("the kernel has none"))),
              shell(
                  "as root, load the adapter's module, such as mlx5_ib or efa; without an adapter,"
                      + " 'rdma link add rxe0 type rxe netdev eth0' makes a Soft-RoCE device"),
              systemd("name the module in a file in /etc/modules-load.d"),
              EXPOSE[2],
              EXPOSE[3]));
    }
    return findings;
  }

  private static Finding port(String device, PortReport port, boolean anyActive) {
    String summary =
        "%s port %d is %s: %s, MTU %d."
            .formatted(device, port.number(), port.state(), port.linkLayer(), port.mtu());
    boolean ethernet = port.linkLayer().equals("Ethernet");
    if (!port.active()) {
      String remedy =
          ethernet
              ? "check the cable, and bring the interface up with 'ip link set NAME up'"
              : "check the cable, and that a subnet manager such as opensm runs on the fabric";
      return new Finding(
          "ports", anyActive ? Status.WARNING : Status.PROBLEM, summary, List.of(anywhere(remedy)));
    }
    if (port.gids().isEmpty()) {
      return Finding.problem(
          "ports",
          summary + " It has no GID, so no peer can reach it.",
          shell("give its network interface an IP address"),
          docker("pass --network host"),
          kubernetes("set hostNetwork: true, or attach an RDMA-capable network to the pod"));
    }
    return Finding.ok("ports", summary + " GIDs " + String.join("; ", port.gids()) + ".");
  }
}
