package io.pindown.spark;

import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.metrics.source.Source;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An executor's counters, as the source {@code pindown} of Spark's metrics system. */
final class ShuffleMetrics implements Source {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleMetrics.class);

  private final MetricRegistry registry = new MetricRegistry();
  private final Set<FallbackReason> logged = ConcurrentHashMap.newKeySet();

  final Counter rdmaBytes = registry.counter("rdmaBytes");
  final Counter rdmaBlocks = registry.counter("rdmaBlocks");
  final Counter fallbackBytes = registry.counter("fallbackBytes");
  final Counter retries = registry.counter("retries");
  final Counter checksumFailures = registry.counter("checksumFailures");
  final Counter overflowBytes = registry.counter("overflowBytes");

  final Counter servedCopiedBytes = registry.counter("servedCopiedBytes");

  ShuffleMetrics() {
    for (FallbackReason reason : FallbackReason.values()) {
      fallbackBlocks(reason); // A sink should list a counter before it first moves.
    }
  }

  /**
   * Counts blocks that are handed to Spark's client, and logs the first failure of each kind.
   *
   * @return whether this was the first of its kind
   */
  boolean fellBack(RdmaFailure failure, int blocks) {
    FallbackReason reason = failure.reason();
    fallbackBlocks(reason).inc(blocks);
    boolean first = logged.add(reason);
    if (first) {
      LOG.warn(
          "Shuffle blocks go by Spark's own client, not by RDMA: {} (Logged once; the metric"
              + " pindown.fallbackBlocks.{} counts them.)",
          failure.detail(),
          reason.metricName());
    }
    LOG.debug("{} blocks go by Spark's own client.", blocks, failure);
    return first;
  }

  void gauge(String name, Gauge<Long> value) {
    registry.register(name, value);
  }

  private Counter fallbackBlocks(FallbackReason reason) {
    return registry.counter("fallbackBlocks." + reason.metricName());
  }

  @Override
  public String sourceName() {
    return "pindown";
  }

  @Override
  public MetricRegistry metricRegistry() {
    return registry;
  }
}
