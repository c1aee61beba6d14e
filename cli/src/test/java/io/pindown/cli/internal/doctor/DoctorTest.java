package io.pindown.cli.internal.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.cli.internal.Main;
import io.pindown.cli.internal.doctor.Finding.Remedy;
import io.pindown.cli.internal.doctor.Finding.Status;
import io.pindown.cli.internal.doctor.Machine.Fork;
import io.pindown.cli.internal.doctor.Machine.HugePages;
import io.pindown.cli.internal.doctor.Machine.Nodes;
import io.pindown.ffi.internal.os.Cgroups.Limit;
import io.pindown.ffi.internal.os.Memlock;
import io.pindown.ffi.internal.verbs.VerbsReport;
import io.pindown.ffi.internal.verbs.VerbsReport.DeviceReport;
import io.pindown.ffi.internal.verbs.VerbsReport.PortReport;
import io.pindown.testsupport.ChildJvm;
import io.pindown.testsupport.Command;
import io.pindown.testsupport.Facilities;
import io.pindown.testsupport.FakeEfa;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;

class DoctorTest {
  private static final PortReport UP =
      new PortReport(1, true, "active", "InfiniBand", 4096, List.of("0: fe80::1"));
  private static final PortReport WAITING =
      new PortReport(2, false, "waiting for a subnet manager", "InfiniBand", 4096, List.of());

  private VerbsReport verbs = adapter(UP);
  private Memlock memlock = new Memlock(Long.MAX_VALUE, Long.MAX_VALUE, false, 0);
  private Fork fork = new Fork("6.12", true, false);
  private HugePages hugePages = new HugePages("madvise", true, 0, 0, List.of());
  private List<Limit> rdmaLimits = List.of();
  private Nodes nodes = new Nodes(Set.of(0), Set.of(0), Set.of(0), Map.of("nic0", 0));
  private Optional<String> ioUring = Optional.empty();

  @Test
  void tellsWhichOperationsAnEfaAdapterServesItselfAndWhatItsKeysCost() {
    List<String> doctor = FakeEfa.run(ChildJvm.of(Main.class, "doctor"), "--generation", "read");

    assertThat(Command.run(doctor).output().replaceAll("\\s+", " "))
        .contains(
            "rdmap0s6 itself serves: reads. The target's CPU serves: writes, atomic operations.",
            "On rdmap0s6 a remote key is a second registration, which costs a system call");
  }

  @Test
  void namesA64KibMemlockLimitAndItsFixToAnUnprivilegedUser() {
    Facilities.requireLinux();
    Facilities.requireProgram("prlimit");
    List<String> doctor = ChildJvm.of(Main.class, "doctor");
    List<String> limited = new ArrayList<>(List.of("prlimit", "--memlock=65536"));
    limited.addAll(doctor);

    Command run =
        Command.run(Memlock.current().exempt() ? ChildJvm.unprivileged(64 << 10, doctor) : limited);

    assertThat(run.exitCode()).isEqualTo(1);
    assertThat(run.output().replaceAll("\\s+", " "))
        .contains(
            "PROBLEM memlock The locked-memory limit (RLIMIT_MEMLOCK) is 64 KiB",
            "ulimit -l unlimited",
            "LimitMEMLOCK=infinity",
            "--ulimit memlock=-1",
            "IPC_LOCK");
  }

  @Test
  void namesTheFlagWhenTheJvmDeniesNativeAccess() {
    Facilities.requireLinux();

    Command run =
        Command.run(ChildJvm.of(List.of("--illegal-native-access=deny"), Main.class, "doctor"));

    assertThat(run.exitCode()).as(run.output()).isEqualTo(1);
    assertThat(run.output())
        .containsPattern("PROBLEM +native-access")
        .contains("--enable-native-access")
        .containsIgnoringWhitespaces("outside Linux only fabric:tcp and");
  }

  @Test
  void aHealthyMachineHasNothingToMend() {
    assertThat(report().findings())
        .allMatch(finding -> finding.status() == Status.OK)
        .extracting(Finding::check)
        .containsExactly(
            "native-access",
            "drivers",
            "libibverbs",
            "librdmacm",
            "providers",
            "devices",
            "ports",
            "memlock",
            "fork",
            "huge-pages",
            "io_uring",
            "max-map-count");
  }

  @Test
  void slowOrTightSettingsAreWarningsWithARemedyForEachPlace() {
    memlock = new Memlock(8 << 20, 8 << 20, false, 0);
    fork = new Fork("6.12", true, true);
    hugePages = new HugePages("never", true, 0, 0, List.of());
    ioUring = Optional.of("io_uring_setup failed with EPERM.");

    assertThat(report().passed()).isTrue();
    assertThat(withStatus(Status.WARNING))
        .allSatisfy(finding ->
            assertThat(finding.remedies())
                .extracting(Remedy::where)
                .containsExactly("shell", "systemd", "Docker", "Kubernetes"))
        .extracting(Finding::check)
        .containsExactly("memlock", "fork", "huge-pages", "io_uring", "max-map-count");
  }

  @Test
  void aLimitThatACapabilityLiftsIsNoProblem() {
    memlock = new Memlock(64 << 10, 64 << 10, true, 0);

    assertThat(report().passed()).isTrue();
  }

  @Test
  void aPortThatIsNotUpIsAProblemUnlessAnotherIs() {
    verbs = adapter(UP, WAITING);
    assertThat(withStatus(Status.PROBLEM)).isEmpty();

    verbs = adapter(WAITING);
    assertThat(withStatus(Status.PROBLEM))
        .singleElement()
        .asString()
        .contains("nic0 port 2", "opensm");
  }

  @Test
  void missingSoftwareIsAProblemOnlyWhereTheKernelHasAnAdapter() {
    Optional<String> absent = Optional.of("libibverbs.so.1 is not installed");
    verbs = new VerbsReport(absent, absent, absent, List.of(), List.of(), List.of());
    assertThat(withStatus(Status.PROBLEM)).isEmpty();

    verbs = new VerbsReport(absent, absent, absent, List.of(), List.of("nic0"), List.of());
    assertThat(withStatus(Status.PROBLEM))
        .extracting(Finding::check)
        .containsExactly("libibverbs", "providers", "devices");
    assertThat(withStatus(Status.WARNING))
        .anySatisfy(finding -> assertThat(finding.toString()).contains("install librdmacm1"));
  }

  @Test
  void hugePagesAreAdvisedInThePoolsSizeWhateverTheDefaultIs() {
    hugePages = new HugePages("never", true, 10, 0, List.of());

    assertThat(withStatus(Status.WARNING))
        .singleElement()
        .asString()
        .contains(
            "pages of 2 MiB", "echo 522 > /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages")
        .doesNotContain("vm.nr_hugepages");
  }

  @Test
  void freeHugePagesThatACgroupWithholdsDoNotCount() {
    hugePages = new HugePages("never", true, 10, 10, List.of());
    assertThat(withStatus(Status.WARNING)).isEmpty();

    Limit limit = new Limit("hugetlb", 0, 0, "/cg/hugetlb.2MB.max");
    hugePages = new HugePages("never", true, 10, 10, List.of(limit));
    assertThat(withStatus(Status.WARNING)).singleElement().asString().contains(limit.file());
  }

  @Test
  void anRdmaCgroupLimitIsAWarningUntilItIsReached() {
    rdmaLimits = List.of(new Limit("hca_object", 2000, 10, "/cg/rdma.max"));
    assertThat(withStatus(Status.WARNING))
        .singleElement()
        .asString()
        .contains("rdma cgroup limits nic0 to 2,000 objects", "/cg/rdma.max");

    rdmaLimits = List.of(new Limit("hca_object", 2000, 1999, "/cg/rdma.max"));
    assertThat(withStatus(Status.PROBLEM))
        .extracting(Finding::check)
        .containsExactly("rdma-cgroup");
  }

  @Test
  void aDeviceThatTheCgroupKeepsClosedIsNotBlamedOnFilePermissions() {
    DeviceReport device =
        new DeviceReport("nic0", "", Optional.of("Check permissions."), List.of());
    verbs =
        new VerbsReport(
            Optional.empty(),
            Optional.empty(),
            Optional.empty(),
            List.of("mlx5"),
            List.of("nic0"),
            List.of(device));
    rdmaLimits = List.of(new Limit("hca_handle", 1, 1, "/cg/rdma.max"));

    assertThat(withStatus(Status.PROBLEM))
        .hasSize(2)
        .allSatisfy(finding ->
            assertThat(finding.toString())
                .contains("rdma cgroup")
                .doesNotContain("permissions", "/dev/"));
  }

  @Test
  void aProcessFarFromEveryAdapterIsWarned() {
    Set<Integer> both = Set.of(0, 1);
    nodes = new Nodes(both, Set.of(0), both, Map.of("nic0", 1));
    assertThat(withStatus(Status.WARNING))
        .singleElement()
        .asString()
        .contains("nic0 is on NUMA node 1", "runs on node 0", "--cpunodebind=1");

    nodes = new Nodes(both, both, Set.of(0), Map.of("nic0", 1));
    assertThat(withStatus(Status.WARNING))
        .singleElement()
        .asString()
        .contains("memory from node 0");

    nodes = new Nodes(both, both, both, Map.of("nic0", 1));
    assertThat(withStatus(Status.WARNING)).isEmpty();

    nodes = new Nodes(both, Set.of(0), both, Map.of("nic0", 1, "nic1", 0));
    assertThat(withStatus(Status.WARNING)).isEmpty();
  }

  private static VerbsReport adapter(PortReport... ports) {
    DeviceReport device = new DeviceReport("nic0", "An adapter", Optional.empty(), List.of(ports));
    return new VerbsReport(
        Optional.empty(),
        Optional.empty(),
        Optional.empty(),
        List.of("mlx5"),
        List.of("nic0"),
        List.of(device));
  }

  private DoctorReport report() {
    return DoctorReport.of(
        new Machine(
            Optional.empty(),
            verbs,
            memlock,
            fork,
            hugePages,
            ioUring,
            0,
            65_530,
            Map.of("nic0", rdmaLimits),
            nodes,
            Map.of()),
        List.of());
  }

  private List<Finding> withStatus(Status status) {
    return report().findings().stream().filter(finding -> finding.status() == status).toList();
  }
}
