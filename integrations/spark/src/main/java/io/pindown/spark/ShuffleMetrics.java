package io.pindown.spark;

import com.codahale.metrics.Counter;
import com.codahale.metrics.MetricRegistry;
import org.apache.spark.metrics.source.Source;

/** An executor's counters, as the source {@code pindown} of Spark's metrics system. */
final class ShuffleMetrics implements Source {
  final MetricRegistry registry = new MetricRegistry();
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

  Counter fallbackBlocks(FallbackReason reason) {
    return registry.counter("fallbackBlocks." + reason.metricName);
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
