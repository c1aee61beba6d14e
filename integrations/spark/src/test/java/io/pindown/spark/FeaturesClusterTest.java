package io.pindown.spark;

import static io.pindown.spark.Cluster.OVER_TCP;
import static io.pindown.spark.Cluster.PLUGIN;
import static io.pindown.spark.Cluster.TWO_EXECUTORS;
import static io.pindown.spark.TwoNodes.STRICT;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import scala.Option;

/** Features of Spark that each need a cluster of their own. */
@Tag("slow")
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class FeaturesClusterTest {
  @Test
  void theExternalServiceServesTheBlocksOfAnExecutorThatIsGone() throws Exception {
    Jobs.Results stock = Jobs.stock();
    ExternalBlockHandler handler = new ExternalBlockHandler(TwoNodes.TRANSPORT, null);
    try (TransportContext transport = new TransportContext(TwoNodes.TRANSPORT, handler);
        TransportServer service = transport.createServer("127.0.0.1", 0, List.of());
        Cluster cluster =
            new Cluster(
                TWO_EXECUTORS,
                PLUGIN,
                OVER_TCP,
                "spark.shuffle.service.enabled=true",
                "spark.pindown.timeout=2min", // A slow machine must not cause a fallback.
                "spark.shuffle.service.port=" + service.getPort())) {
      var groups = Jobs.grouped(cluster);
      assertThat(Jobs.digests(groups)).isEqualTo(stock.group());
      cluster.takeTraffic().assertAllByRdma();

      cluster.kill("0");

      assertThat(Jobs.digests(groups)).isEqualTo(stock.group());
      Traffic.Totals traffic = cluster.takeTraffic();
      assertThat(traffic.fallback()).isPositive().isEqualTo(traffic.remote() - traffic.rdma());
      assertThat(traffic.failedFetches()).isZero();
    } finally {
      handler.close();
    }
  }

  @Test
  void encryptedBlocksThatADecommissionedExecutorHandedOnGoByRdma() throws Exception {
    Jobs.Results stock = Jobs.stock();
    try (Cluster cluster =
        new Cluster(
            TWO_EXECUTORS,
            PLUGIN,
            OVER_TCP,
            STRICT,
            "spark.authenticate=true",
            "spark.authenticate.secret=of this test",
            "spark.network.crypto.enabled=true",
            "spark.io.encryption.enabled=true",
            "spark.pindown.allowUnencrypted=true",
            "spark.shuffle.compress=false",
            "spark.decommission.enabled=true",
            "spark.storage.decommission.enabled=true",
            "spark.storage.decommission.shuffleBlocks.enabled=true",
            "spark.storage.decommission.replicationReattemptInterval=200ms")) {
      var groups = Jobs.grouped(cluster);
      assertThat(Jobs.digests(groups)).isEqualTo(stock.group());
      cluster.takeTraffic().assertAllByRdma();

      ((CoarseGrainedSchedulerBackend) cluster.context.sc().schedulerBackend())
          .decommissionExecutor(
              "0", new ExecutorDecommissionInfo("test", Option.empty()), false, false);
      Eventually.passes(
          () -> assertThat(cluster.onExecutors(() -> true)).containsOnlyKeys("1", "2"));

      assertThat(Jobs.digests(groups)).isEqualTo(stock.group());
      cluster.takeTraffic().assertAllByRdma();
    }
  }

  @Test
  void executorsOfOneHostStillReadEachOthersFiles() throws Exception {
    Jobs.Results stock = Jobs.stock();
    try (Cluster cluster =
        new Cluster(TWO_EXECUTORS, PLUGIN, STRICT, "spark.shuffle.readHostLocalDisk=true")) {
      assertThat(Jobs.group(cluster)).isEqualTo(stock.group());
      assertThat(cluster.takeTraffic().remote()).isZero();
    }
  }
}
