package io.pindown.spark;

import static io.pindown.spark.Cluster.OVER_TCP;
import static io.pindown.spark.Cluster.PLUGIN;
import static io.pindown.spark.Cluster.TWO_EXECUTORS;
import static io.pindown.spark.TwoNodes.STRICT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.testsupport.Facilities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Without strict mode, jobs give stock Spark's results whatever is missing. */
@Tag("cluster")
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class DegradedClusterTest {
  @Test
  void underAMemlockLimitOf8MiBAndWithAnExecutorKilled(@TempDir Path folder) throws Exception {
    Facilities.requireProgram("prlimit");
    Facilities.requireProgram("setpriv");
    Jobs.Results stock = Jobs.stock();
    // Root would ignore the limit.
    boolean root = System.getProperty("user.name").equals("root");
    String limit = "prlimit --memlock=8388608" + (root ? " setpriv --bounding-set=-ipc_lock" : "");
    try (Cluster cluster =
        new Cluster(
            TWO_EXECUTORS,
            PLUGIN,
            OVER_TCP,
            "spark.shuffle.io.retryWait=1s",
            "spark.reducer.maxSizeInFlight=1m",
            Cluster.launchedThrough(limit, folder))) {
      assertThat(cluster.onExecutors(DegradedClusterTest::isHeldTo8MiB)).doesNotContainValue(false);

      assertThat(Jobs.all(cluster)).isEqualTo(stock);
      cluster.takeTraffic().assertAllByRdma();

      assertSurvivesAKillDuringTheFetch(cluster);

      assertThat(Jobs.all(cluster)).isEqualTo(stock);
      assertThat(cluster.takeTraffic().fallback()).isZero();
    }
  }

  @Test
  void withNoDevice() throws Exception {
    Jobs.Results stock = Jobs.stock();
    try (Cluster cluster = new Cluster(TWO_EXECUTORS, PLUGIN, "spark.pindown.device=absent0")) {
      assertThat(Jobs.all(cluster)).isEqualTo(stock);

      cluster.takeTraffic().assertAllBySpark();
      assertThat(cluster.metric("fallbackBlocks.noDevice")).isPositive();
    }
  }

  @Test
  void localModeNeedsNoDeviceEvenWhenStrict() throws Exception {
    Jobs.Results stock = Jobs.stock();
    try (Cluster cluster = new Cluster("local[2]", PLUGIN, STRICT)) {
      assertThat(Jobs.group(cluster)).isEqualTo(stock.group());
    }
  }

  @Test
  void strictModeWithNetworkEncryptionDoesNotStart() {
    assertThatThrownBy(() ->
            new Cluster(
                    "local",
                    PLUGIN,
                    STRICT,
                    "spark.authenticate=true",
                    "spark.network.crypto.enabled=true")
                .close())
        .hasStackTraceContaining("spark.pindown.allowUnencrypted");
  }

  /**
   * A reducer that has asked for one block at a time kills the owner after its first record, so the
   * later requests meet a dead peer.
   */
  private static void assertSurvivesAKillDuringTheFetch(Cluster cluster) {
    List<Long> pids =
        List.copyOf(cluster.onExecutors(() -> ProcessHandle.current().pid()).values());
    var records =
        Jobs.shuffled(Jobs.records(cluster, 8, 20, 100_000), 1)
            .mapToPair(record -> {
              long own = ProcessHandle.current().pid();
              if (TaskContext.get().stageAttemptNumber() == 0) {
                pids.stream()
                    .filter(pid -> pid != own)
                    .flatMap(pid -> ProcessHandle.of(pid).stream())
                    .forEach(ProcessHandle::destroyForcibly);
              }
              return record;
            });

    assertThat(Jobs.countIntact(records, 100_000)).isEqualTo(160);

    assertThat(cluster.takeTraffic().failedFetches()).isPositive();
    assertThat(cluster.metric("fallbackBlocks.peerUnavailable")).isPositive();
  }

  private static boolean isHeldTo8MiB() throws IOException {
    String capabilities =
        Files.readString(Path.of("/proc/self/status"))
            .replaceAll("(?s).*CapEff:\\s*(\\w+).*", "$1");
    long ipcLock = 1 << 14;
    return (Long.parseLong(capabilities, 16) & ipcLock) == 0
        && Files.readString(Path.of("/proc/self/limits"))
            .matches("(?s).*Max locked memory\\s+8388608\\s.*");
  }
}
