package io.pindown.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaPairRDD;

/**
 * Times a shuffle with the plugin over {@code fabric:tcp}, and with stock Spark. Each side gets two
 * clusters, in the order stock, plugin, plugin, stock, so that a drift of the machine hits both.
 */
final class ShuffleBenchmark {
  private static final int RECORD = 1024;
  private static final int MAPS = 16;
  private static final int REDUCERS = 32;
  private static final int FEW_MAPS = 64;
  private static final int SMALL_BLOCK_RECORDS = 4;
  private static final long BUDGET_MIB = 256;

  /** On each executor. */
  private static final AtomicLong PEAK_PINNED = new AtomicLong();

  private static final AtomicBoolean SAMPLING = new AtomicBoolean();

  private static final class Side {
    final List<Double> whole = new ArrayList<>();
    final List<Double> reduce = new ArrayList<>();
    final List<Double> fewBlocks = new ArrayList<>();
    final List<Double> manyBlocks = new ArrayList<>();
    long peakPinned;
  }

  private ShuffleBenchmark() {}

  /** Takes {@code --quick} for an eighth of the bytes and one cluster for each side. */
  public static void main(String[] arguments) {
    boolean quick = List.of(arguments).contains("--quick");
    int mebibytes = quick ? 256 : 2048;
    Side stock = new Side();
    Side plugin = new Side();
    measure(stock, false, mebibytes);
    measure(plugin, true, mebibytes);
    if (!quick) {
      measure(plugin, true, mebibytes);
      measure(stock, false, mebibytes);
    }

    int blocks = FEW_MAPS * REDUCERS;
    System.out.println(
        "| work | Pindown, s | stock Spark, s | ratio | limit |\n|---|---|---|---|---|");
    row("a shuffle of %,d MiB".formatted(mebibytes), plugin.whole, stock.whole, "1.0");
    row("its reduce stage alone", plugin.reduce, stock.reduce, "");
    row("reducing %,d blocks of 4 KiB".formatted(blocks), plugin.fewBlocks, stock.fewBlocks, "");
    row("reducing %,d of them".formatted(10 * blocks), plugin.manyBlocks, stock.manyBlocks, "1.1");
    System.out.printf(
        "%nTen times the blocks cost %.1f times as much (limit 12).%n",
        median(plugin.manyBlocks) / median(plugin.fewBlocks));
    System.out.printf(
        "An executor pinned at most %.1f MiB (budget %d).%n",
        plugin.peakPinned / (double) (1 << 20), BUDGET_MIB);
  }

  private static void measure(Side side, boolean plugin, int mebibytes) {
    Stream<String> common =
        Stream.of(
            "spark.executor.extraJavaOptions=",
            "spark.serializer=org.apache.spark.serializer.KryoSerializer");
    Stream<String> own =
        plugin
            ? Stream.of(
                Cluster.PLUGIN,
                Cluster.OVER_TCP,
                "spark.pindown.strict=true",
                "spark.pindown.pinBudget=" + BUDGET_MIB + "m")
            : Stream.empty();
    String[] settings = Stream.concat(common, own).toArray(String[]::new);
    try (Cluster cluster = new Cluster(Cluster.TWO_EXECUTORS, settings)) {
      if (plugin) {
        cluster.onExecutors(ShuffleBenchmark::startSampling);
      }
      int each = mebibytes * 1024 / MAPS;
      for (int round = 0; round < 3; round++) {
        var records = shuffle(cluster, MAPS, each);
        double whole = seconds(records, MAPS * each);
        double reduce = seconds(records, MAPS * each); // Spark skips the map stage now.
        if (round > 0) { // The first warms up.
          side.whole.add(whole);
          side.reduce.add(reduce);
        }
        records.rdd().cleanShuffleDependencies(true);
      }
      if (side.fewBlocks.isEmpty()) {
        reduceSmallBlocks(cluster, 10 * FEW_MAPS, side.manyBlocks);
        reduceSmallBlocks(cluster, FEW_MAPS, side.fewBlocks);
      }
      if (plugin) {
        cluster.takeTraffic().assertAllByRdma();
        for (long peak : cluster.onExecutors(() -> PEAK_PINNED.get()).values()) {
          side.peakPinned = Math.max(side.peakPinned, peak);
        }
      }
    }
  }

  /** Times the reduce stage alone, since the map stage is the same on both sides. */
  private static void reduceSmallBlocks(Cluster cluster, int maps, List<Double> times) {
    int each = REDUCERS * SMALL_BLOCK_RECORDS;
    var records = shuffle(cluster, maps, each);
    seconds(records, maps * each);
    for (int round = 0; round < 3; round++) {
      times.add(seconds(records, maps * each));
    }
    records.rdd().cleanShuffleDependencies(true);
  }

  private static JavaPairRDD<Integer, byte[]> shuffle(Cluster cluster, int maps, int each) {
    return Jobs.shuffled(Jobs.records(cluster, maps, each, RECORD), REDUCERS);
  }

  private static double seconds(JavaPairRDD<Integer, byte[]> records, int expected) {
    long start = System.nanoTime();
    long count = records.count();
    if (count != expected) {
      throw new AssertionError("%d records arrived, of %d.".formatted(count, expected));
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private static boolean startSampling() {
    if (SAMPLING.compareAndSet(false, true)) {
      Thread.ofPlatform()
          .daemon()
          .start(() -> {
            while (true) {
              PEAK_PINNED.accumulateAndGet(Cluster.localMetric("pinnedBytes"), Math::max);
              LockSupport.parkNanos(20_000_000);
            }
          });
    }
    return true;
  }

  private static void row(String work, List<Double> plugin, List<Double> stock, String limit) {
    System.out.printf(
        "| %s | %.2f | %.2f | %.2f | %s |%n",
        work, median(plugin), median(stock), median(plugin) / median(stock), limit);
  }

  private static double median(List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }
}
