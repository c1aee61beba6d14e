package io.pindown.spark;

import static io.pindown.spark.Cluster.PLUGIN;
import static io.pindown.spark.Cluster.TWO_EXECUTORS;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Two executors on a kernel RDMA device, where buffers are really pinned. */
@Tag("guest")
class SoftRoceClusterTest {
  private static final int LENGTH = 100_000;

  @Test
  @Timeout(value = 60, unit = TimeUnit.MINUTES)
  void aJobGoesByRdmaAndAnotherSurvivesAMemlockLimitOf8MiB(@TempDir Path folder) throws Exception {
    String limited = "prlimit --memlock=unlimited setpriv --bounding-set=-ipc_lock";
    try (Cluster cluster =
        new Cluster(
            TWO_EXECUTORS,
            PLUGIN, // With no device named, it must find rxe0.
            Cluster.launchedThrough(limited, folder),
            "spark.network.timeout=900s",
            "spark.worker.timeout=900",
            "spark.pindown.idleTimeout=1h")) {
      var small = Jobs.shuffled(Jobs.records(cluster, 2, 10, LENGTH), 2);
      assertThat(Jobs.countIntact(small, LENGTH)).isEqualTo(20);
      Traffic.Totals traffic = cluster.takeTraffic();
      System.out.println("With no limit: " + traffic);
      traffic.assertAllByRdma();
      assertThat(cluster.metric("servedCopiedBytes")).isEqualTo(traffic.remote());

      for (long pid : cluster.onExecutors(() -> ProcessHandle.current().pid()).values()) {
        var prlimit = new ProcessBuilder("prlimit", "--memlock=8388608", "--pid=" + pid);
        assertThat(prlimit.inheritIO().start().waitFor()).isZero();
      }
      var large = Jobs.shuffled(Jobs.records(cluster, 2, 200, LENGTH), 2);
      assertThat(Jobs.countIntact(large, LENGTH)).isEqualTo(400);
      traffic = cluster.takeTraffic();
      System.out.println("Under 8 MiB: " + traffic);
      assertThat(traffic.rdma() + traffic.fallback()).isEqualTo(traffic.remote());
      assertThat(traffic.failedFetches()).isZero();
    }
  }
}
