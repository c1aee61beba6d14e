package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.FetchFailed;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import scala.jdk.javaapi.CollectionConverters;

/** Adds up what tasks report: Spark's own count of remote bytes, and the plugin's. */
class Traffic extends SparkListener {
  record Totals(long remote, long toDisk, long rdma, long fallback, int failedFetches) {
    void assertAllByRdma() {
      assertThat(remote).as("remote bytes").isPositive();
      assertThat(this).isEqualTo(new Totals(remote, toDisk, remote, 0, 0));
    }

    void assertAllBySpark() {
      assertThat(remote).as("remote bytes").isPositive();
      assertThat(this).isEqualTo(new Totals(remote, toDisk, 0, remote, 0));
    }
  }

  /** The most accumulators of the plugin that one task has had. */
  volatile int mostAccumulators;

  private long remote;
  private long toDisk;
  private long rdma;
  private long fallback;
  private int failedFetches;

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd task) {
    if (task.reason() instanceof FetchFailed) {
      failedFetches++;
    }
    if (!task.taskInfo().successful()) {
      return;
    }
    remote += task.taskMetrics().shuffleReadMetrics().remoteBytesRead();
    toDisk += task.taskMetrics().shuffleReadMetrics().remoteBytesReadToDisk();
    int ours =
        task.taskInfo()
            .accumulables()
            .count(each -> each.name().getOrElse(() -> "").startsWith("pindown"));
    mostAccumulators = Math.max(mostAccumulators, ours);
    for (AccumulableInfo value : CollectionConverters.asJava(task.taskInfo().accumulables())) {
      switch (value.name().getOrElse(() -> "")) {
        case "pindown.rdmaBytes" -> rdma += (Long) value.update().get();
        case "pindown.fallbackBytes" -> fallback += (Long) value.update().get();
        default -> {}
      }
    }
  }

  synchronized Totals take() {
    Totals totals = new Totals(remote, toDisk, rdma, fallback, failedFetches);
    remote = toDisk = rdma = fallback = failedFetches = 0;
    return totals;
  }
}
