package io.pindown.cli.internal.doctor;

import io.pindown.Access;
import io.pindown.Capabilities;
import io.pindown.DriverInfo;
import io.pindown.Promise;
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
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The checks of each layer between the JVM and a port. */
record DeviceChecks(Machine machine, DoctorReport report) {
  private static final String INSTALL =
      "install libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (Fedora, RHEL);"
          + " for a container, in its image";

  void run(List<DriverInfo> drivers) {
    nativeAccess();
    List<String> loaded =
        drivers.stream().filter(DriverInfo::isLoaded).map(DriverInfo::name).toList();
    report.ok("drivers", "Loaded: %s.", String.join(", ", loaded));
    String remedy = "remove its jar, or get one that is built for this version of Pindown";
    Words.notLoaded(drivers).forEach(line -> report.warn("drivers", "%s", line).anywhere(remedy));
    if (machine.nativeProblem().isEmpty()) {
      libraries(machine.verbs());
      devices(machine.verbs());
      machine.adapters().forEach(this::operations);
      machine.adapters().forEach(this::keys);
      new TreeMap<>(machine.rdmaLimits()).forEach(this::cgroup);
    }
  }

  private void nativeAccess() {
    String flag = "--enable-native-access=ALL-UNNAMED";
    if (machine.nativeProblem().isEmpty()) {
      String needs = flag + " on the class path, or =io.pindown.ffi on the module path";
      report.ok("native-access", "Granted here. An application needs %s.", needs);
    } else {
      String why = Words.sentence(machine.nativeProblem().get());
      String places = flag + ", or put that in the variable JDK_JAVA_OPTIONS";
      String elsewhere = "outside Linux only fabric:tcp and 'sim?pinning=none' can work";
      report
          .add(Status.PROBLEM, "native-access", "No device can be reached, because %s", why)
          .anywhere("start the JVM with " + places + "; " + elsewhere);
    }
  }

  private void libraries(VerbsReport verbs) {
    // Missing software is a problem only if there is an adapter that needs it.
    Status ifMissing = Status.problemIf(!verbs.kernelDevices().isEmpty());
    if (verbs.libraryProblem().isEmpty()) {
      report.ok("libibverbs", "libibverbs.so.1 loads.");
    } else {
      String why = Words.sentence(verbs.libraryProblem().get());
      report.add(ifMissing, "libibverbs", "Unusable, because %s", why).anywhere(INSTALL);
    }
    if (verbs.rdmaCmProblem().isEmpty()) {
      report.ok("librdmacm", "librdmacm.so.1 loads.");
    } else {
      // Only iWARP cannot connect at all without it.
      boolean iwarp =
          machine.adapters().values().stream()
              .anyMatch(adapter -> adapter.lacks().contains(Promise.FAILURE_NAMES_CAUSE));
      String summary = "Adapters have no Handshake.RDMA_CM, and iWARP no endpoints, because %s";
      String why = Words.sentence(verbs.rdmaCmProblem().get());
      report
          .add(Status.problemIf(iwarp), "librdmacm", summary, why)
          .anywhere("install librdmacm1 (Debian, Ubuntu) or librdmacm (Fedora, RHEL)");
    }
    if (!verbs.providers().isEmpty()) {
      report.ok("providers", "%s.", String.join(", ", verbs.providers()));
    } else if (!verbs.devices().isEmpty()) {
      report.ok("providers", "None in /etc/libibverbs.d, but libibverbs finds its own.");
    } else {
      String summary = "None in /etc/libibverbs.d, so libibverbs can drive no adapter.";
      report.add(ifMissing, "providers", summary).anywhere(INSTALL);
    }
  }

  private void devices(VerbsReport verbs) {
    List<String> hidden = new ArrayList<>(verbs.kernelDevices());
    for (DeviceReport device : verbs.devices()) {
      hidden.remove(device.name());
      device(device);
      device.ports().forEach(port -> port(device, port));
    }
    if (!hidden.isEmpty()) {
      Status status = Status.problemIf(verbs.devices().isEmpty());
      String summary =
          "The kernel has %s, which libibverbs does not list: a provider or the device file is missing.";
      expose(report.add(status, "devices", summary, String.join(", ", hidden)));
    } else if (verbs.devices().isEmpty()) {
      String why = Words.sentence(verbs.listProblem().orElse("the kernel has none"));
      exposeToContainers(
          report
              .warn(
                  "devices",
                  "No RDMA device, because %s Only the simulator and fabric:tcp can work.",
                  why)
              .shell(
                  "as root, load the adapter's module, such as mlx5_ib or efa; without an adapter,"
                      + " 'rdma link add rxe0 type rxe netdev eth0' makes a Soft-RoCE device")
              .systemd("name the module in a file in /etc/modules-load.d"));
    }
  }

  private void device(DeviceReport device) {
    List<Limit> limits = machine.rdmaLimits().getOrDefault(device.name(), List.of());
    if (device.problem().isEmpty()) {
      report.ok("devices", "%s: %s", device.name(), device.description());
    } else if (limits.stream().anyMatch(limit -> isOfHandles(limit) && isExhausted(limit))) {
      String summary = "%s cannot be opened, because the rdma cgroup allows no more handles.";
      report
          .add(Status.PROBLEM, "devices", summary, device.name())
          .anywhere("see rdma-cgroup below");
    } else {
      expose(
          report.add(Status.PROBLEM, "devices", "%s: %s", device.name(), device.problem().get()));
    }
  }

  private static void expose(Finding finding) {
    finding.shell(
        "as root, run 'modprobe ib_uverbs'; /dev/infiniband/uverbs* must be readable and writable");
    finding.systemd(
        "set PrivateDevices=no; with a DevicePolicy, add DeviceAllow=char-infiniband_verbs rw");
    exposeToContainers(finding);
  }

  private static void exposeToContainers(Finding finding) {
    finding.docker("pass --device /dev/infiniband, and for RoCE --network host");
    finding.kubernetes(
        "request the resource of the cluster's RDMA device plugin in the pod's limits");
  }

  private void port(DeviceReport device, PortReport port) {
    String name = device.name() + " port " + port.number();
    String state =
        "%s is %s: %s, MTU %d.".formatted(name, port.state(), port.linkLayer(), port.mtu());
    if (!port.active()) {
      Status status = Status.problemIf(device.ports().stream().noneMatch(PortReport::active));
      String remedy =
          port.linkLayer().equals("Ethernet")
              ? "bring the interface up with 'ip link set NAME up'"
              : "that a subnet manager such as opensm runs on the fabric";
      report.add(status, "ports", "%s", state).anywhere("check the cable, and " + remedy);
    } else if (port.gids().isEmpty()) {
      report
          .add(Status.PROBLEM, "ports", "%s It has no GID, so no peer can reach it.", state)
          .shell("give its network interface an IP address")
          .docker("pass --network host")
          .kubernetes("set hostNetwork: true, or attach an RDMA-capable network to the pod");
    } else {
      report.ok("ports", "%s GIDs %s.", state, String.join("; ", port.gids()));
    }
  }

  private void operations(String device, Capabilities adapter) {
    Predicate<Access> own = adapter.adapterAccess()::includes;
    String cpu = names(own.negate().and(adapter.access()::includes));
    report.ok(
        "operations",
        "%s itself serves: %s. The target's CPU serves: %s.",
        device,
        names(own),
        cpu);
  }

  private static String names(Predicate<Access> served) {
    StringJoiner names = new StringJoiner(", ").setEmptyValue("nothing");
    Stream.of(
            Map.entry(Access.REMOTE_READ, "reads"),
            Map.entry(Access.REMOTE_WRITE, "writes"),
            Map.entry(Access.REMOTE_ATOMIC, "atomic operations"))
        .filter(operation -> served.test(operation.getKey()))
        .forEach(operation -> names.add(operation.getValue()));
    return names.toString();
  }

  private void keys(String device, Capabilities adapter) {
    String kind =
        switch (adapter.keys()) {
          case TABLE -> "an entry in a table, which costs tens of nanoseconds";
          case WINDOW -> "a memory window, which costs a request to the adapter and no system call";
          case REGISTRATION ->
              "a second registration, which costs a system call and counts against the memlock limit again. For trusted peers, withSharedKeys(true) avoids that";
        };
    report.ok("keys", "On %s a remote key is %s.", device, kind);
  }

  private void cgroup(String device, List<Limit> limits) {
    for (Limit limit : limits) {
      String most =
          isOfHandles(limit)
              ? Words.count(limit.max(), "open handle") + " (hca_handle)"
              : Words.count(limit.max(), "object") + " (hca_object: regions, domains and queues)";
      String summary = "The rdma cgroup limits %s to %s, with %s in use. It is set in %s.";
      Status status = Status.problemIf(isExhausted(limit));
      String used = Words.number(limit.used());
      report
          .add(status, "rdma-cgroup", summary, device, most, used, limit.file())
          .anywhere(Cgroups.RDMA_REMEDY);
    }
  }

  private static boolean isOfHandles(Limit limit) {
    return limit.resource().equals(Cgroups.HCA_HANDLE);
  }

  /** A transfer needs a domain, a region, a completion queue and a queue pair. */
  private static boolean isExhausted(Limit limit) {
    return limit.headroom() < (isOfHandles(limit) ? 1 : 4);
  }
}
