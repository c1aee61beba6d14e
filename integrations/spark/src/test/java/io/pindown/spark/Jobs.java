package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import scala.Tuple2;

/** Small jobs whose results depend on every shuffled byte, and what stock Spark makes of them. */
final class Jobs {
  record Results(List<String> group, List<String> sort, List<String> join) {}

  private static Results stock;

  private Jobs() {}

  /** Runs the jobs without the plugin, once. Call it while no other application runs. */
  static synchronized Results stock() {
    if (stock == null) {
      try (Cluster local = new Cluster("local[2]")) {
        stock = all(local);
      }
    }
    return stock;
  }

  static Results all(Cluster cluster) {
    return new Results(group(cluster), sort(cluster), skewedJoin(cluster));
  }

  static List<String> group(Cluster cluster) {
    return digests(grouped(cluster));
  }

  static JavaPairRDD<Integer, Iterable<byte[]>> grouped(Cluster cluster) {
    return records(cluster, 4, 2000, 100)
        .mapToPair(r -> new Tuple2<>(r._1() % 97, r._2()))
        .groupByKey(3);
  }

  static List<String> digests(JavaPairRDD<Integer, Iterable<byte[]>> groups) {
    return groups
        .map(group -> {
          long sum = 0;
          for (byte[] value : group._2()) {
            sum += Arrays.hashCode(value);
          }
          return group._1() + ":" + sum;
        })
        .collect()
        .stream()
        .sorted()
        .toList();
  }

  static List<String> sort(Cluster cluster) {
    return records(cluster, 4, 1000, 50)
        .sortByKey(false, 3)
        .map(record -> record._1() + ":" + Arrays.hashCode(record._2()))
        .collect();
  }

  /** Adaptive execution splits the skewed partition and coalesces the rest into batch fetches. */
  static List<String> skewedJoin(Cluster cluster) {
    var conf = cluster.session.conf();
    conf.set("spark.sql.shuffle.partitions", 16);
    conf.set("spark.sql.autoBroadcastJoinThreshold", -1);
    conf.set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "32k");
    conf.set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "32k");
    conf.set("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "32k");
    Dataset<Row> joined =
        cluster.session.sql(
            """
            SELECT sum(hash(l.k, l.v, r.w)), count(*)
            FROM (SELECT if(id % 5 > 0, 7, id % 499) k, xxhash64(id) v FROM range(0, 30000, 1, 4)) l
            JOIN (SELECT id k, xxhash64(-id) w FROM range(0, 499, 1, 2)) r ON l.k = r.k
            """);
    List<String> rows = joined.collectAsList().stream().map(Row::toString).toList();
    assertThat(joined.queryExecution().executedPlan().toString())
        .contains("skew=true", "coalesced");
    return rows;
  }

  /** Returns records with distinct keys and seeded values that do not compress. */
  static JavaPairRDD<Integer, byte[]> records(Cluster cluster, int maps, int each, int length) {
    return cluster
        .context
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMapToPair(map ->
            IntStream.range(map * each, (map + 1) * each)
                .mapToObj(key -> new Tuple2<>(key, value(key, length)))
                .iterator());
  }

  /** Returns the records, dealt evenly to the reducers. */
  static JavaPairRDD<Integer, byte[]> shuffled(JavaPairRDD<Integer, byte[]> records, int reducers) {
    return records.partitionBy(new HashPartitioner(reducers));
  }

  /** Counts the records whose value is the one that {@link #records} gave their key. */
  static long countIntact(JavaPairRDD<Integer, byte[]> records, int length) {
    return records.filter(r -> Arrays.equals(r._2(), value(r._1(), length))).count();
  }

  private static byte[] value(int key, int length) {
    byte[] value = new byte[length];
    new SplittableRandom(key).nextBytes(value);
    return value;
  }
}
