package io.pindown.spark;

import static io.pindown.spark.Cluster.OVER_TCP;
import static io.pindown.spark.Cluster.PLUGIN;
import static io.pindown.spark.Cluster.TWO_EXECUTORS;
import static io.pindown.spark.TwoNodes.STRICT;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Two executors over {@code fabric:tcp}, in strict mode and with authentication and no compression.
 */
@Tag("cluster")
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class StrictClusterTest {
  private static Jobs.Results stock;
  private static Cluster cluster;

  @BeforeAll
  @Timeout(value = 10, unit = TimeUnit.MINUTES)
  static void start() throws Exception {
    stock = Jobs.stock();
    cluster =
        new Cluster(
            TWO_EXECUTORS,
            PLUGIN,
            OVER_TCP,
            STRICT,
            "spark.authenticate=true",
            "spark.authenticate.secret=of this test",
            "spark.pindown.idleTimeout=1h", // What these tests see released was not merely idle.
            "spark.shuffle.compress=false",
            "spark.network.maxRemoteBlockSizeFetchToMem=3m");
  }

  @AfterAll
  static void stop() {
    if (cluster != null) {
      cluster.close();
    }
  }

  @BeforeEach
  void forgetEarlierTraffic() {
    cluster.takeTraffic();
  }

  @AfterEach
  void everyBufferAndLeaseIsGivenBack() {
    Eventually.passes(
        () -> assertThat(cluster.metric("bufferBytes") + cluster.metric("leases")).isZero());
  }

  @Test
  void groupGivesStockSparksResult() {
    long before = cluster.metric("rdmaBytes");

    assertThat(Jobs.group(cluster)).isEqualTo(stock.group());

    Traffic.Totals traffic = cluster.takeTraffic();
    traffic.assertAllByRdma();
    assertThat(cluster.metric("rdmaBytes") - before).isEqualTo(traffic.remote());
  }

  @Test
  void sortGivesStockSparksResult() {
    assertThat(Jobs.sort(cluster)).isEqualTo(stock.sort());
    cluster.takeTraffic().assertAllByRdma();
  }

  @Test
  void aSkewedJoinGivesStockSparksResult() {
    assertThat(Jobs.skewedJoin(cluster)).isEqualTo(stock.join());
    cluster.takeTraffic().assertAllByRdma();
  }

  @Test
  void blocksTooLargeForMemoryGoToDiskByRdma() {
    var records = Jobs.shuffled(Jobs.records(cluster, 2, 50, 100_000), 1);

    assertThat(Jobs.countIntact(records, 100_000)).isEqualTo(100);

    Traffic.Totals traffic = cluster.takeTraffic();
    traffic.assertAllByRdma();
    assertThat(traffic.toDisk()).isEqualTo(traffic.remote());
  }

  @Test
  void aBitFlippedInAMapFileMakesSparkRunTheMapTaskAgain(@TempDir Path folder) throws Exception {
    var records = Jobs.shuffled(Jobs.records(cluster, 2, 2, 10_000), 2);
    assertThat(records.count()).isEqualTo(4);
    int shuffle = shuffleOf(records);
    // Spark reads an executor's own blocks without the plugin, so the reducers go to the other one.
    var owner =
        cluster.onExecutors(() -> mapFilesOf(shuffle)).entrySet().stream()
            .filter(executor -> !executor.getValue().isEmpty())
            .findFirst()
            .orElseThrow();
    Path file = owner.getValue().getFirst().toPath();
    byte[] bytes = Files.readAllBytes(file);
    bytes[5000] ^= 1; // Inside the first value.
    Files.write(file, bytes, StandardOpenOption.WRITE);
    cluster.takeTraffic();

    long intact =
        cluster.whileBusy(owner.getKey(), folder, () -> Jobs.countIntact(records, 10_000));

    assertThat(intact).isEqualTo(4);
    assertThat(cluster.takeTraffic().failedFetches()).isPositive();
  }

  @Test
  void aTaskThatEndsEarlyGivesItsBlocksBack() {
    assertThat(Jobs.shuffled(Jobs.records(cluster, 8, 20, 10_000), 1).take(1)).hasSize(1);
  }

  @Test
  void aCancelledTaskAndARemovedShuffleLeaveNothingPinned(@TempDir Path folder) {
    var records = Jobs.shuffled(Jobs.records(cluster, 8, 20, 10_000), 1);
    assertThat(records.count()).isEqualTo(160);
    assertThat(cluster.metric("pinnedBytes")).isPositive();
    File reading = folder.resolve("reading").toFile();
    cluster.context.setJobGroup("cancelled", "", true);
    JavaFutureAction<Void> job =
        records.foreachAsync(_ -> {
          Eventually.until(() -> Cluster.localMetric("bufferBytes") > 0);
          Files.createFile(reading.toPath());
          Thread.sleep(Long.MAX_VALUE);
        });
    cluster.context.clearJobGroup();
    Eventually.passes(() -> assertThat(reading).exists());

    job.cancel(true);

    Eventually.passes(() -> assertThat(cluster.metric("bufferBytes")).isZero());
    int last = shuffleOf(records);
    for (int shuffle = 0; shuffle <= last; shuffle++) {
      cluster.context.sc().cleaner().get().doCleanupShuffle(shuffle, true);
    }
    Eventually.passes(() -> assertThat(cluster.metric("pinnedBytes")).isZero());
  }

  @Test
  void aTaskWithManyReadersHasTheAccumulatorsOfATaskWithOne() {
    var records = Jobs.shuffled(Jobs.records(cluster, 4, 50, 10), 20);
    assertThat(records.count()).isEqualTo(200);
    cluster.takeTraffic();

    assertThat(Jobs.countIntact(records.coalesce(1), 10)).isEqualTo(200);

    cluster.takeTraffic().assertAllByRdma();
    assertThat(cluster.traffic.mostAccumulators).isEqualTo(2);
  }

  private static int shuffleOf(JavaPairRDD<?, ?> records) {
    return ((ShuffleDependency<?, ?, ?>) records.rdd().dependencies().head()).shuffleId();
  }

  private static List<File> mapFilesOf(int shuffle) {
    return CollectionConverters.asJava(
            SparkEnv.get().blockManager().diskBlockManager().getAllFiles())
        .stream()
        .filter(file -> file.getName().matches("shuffle_" + shuffle + "_\\d+_0\\.data"))
        .toList();
  }
}
