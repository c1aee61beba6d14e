package io.pindown.spark;

import org.apache.spark.SparkContext;
import org.apache.spark.util.LongAccumulator;
import org.apache.spark.util.Utils;

/** The bytes that went each way, as accumulators, which Spark shows for each stage and task. */
record ByteAccumulators(LongAccumulator rdma, LongAccumulator fallback) {
  static ByteAccumulators register(SparkContext context) {
    return new ByteAccumulators(
        context.longAccumulator("pindown.rdmaBytes"),
        context.longAccumulator("pindown.fallbackBytes"));
  }

  /** Makes a copy. On a task's thread, Spark adds that copy to the results of the task. */
  static ByteAccumulators deserialize(byte[] bytes) {
    LongAccumulator[] pair = Utils.deserialize(bytes);
    return new ByteAccumulators(pair[0], pair[1]);
  }

  byte[] serialize() {
    return Utils.serialize(new LongAccumulator[] {rdma, fallback});
  }

  void add(long rdmaBytes, long fallbackBytes) {
    if (rdmaBytes > 0 || fallbackBytes > 0) {
      rdma.add(rdmaBytes);
      fallback.add(fallbackBytes);
    }
  }
}
