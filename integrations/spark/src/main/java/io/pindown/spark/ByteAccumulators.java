package io.pindown.spark;

import java.nio.ByteBuffer;
import org.apache.spark.SparkContext;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.util.LongAccumulator;
import scala.reflect.ClassTag;

/** The bytes that went each way, as accumulators, which Spark shows for each stage and task. */
record ByteAccumulators(LongAccumulator rdma, LongAccumulator fallback) {
  static final String RDMA = "pindown.rdmaBytes";
  static final String FALLBACK = "pindown.fallbackBytes";

  private static final ClassTag<LongAccumulator[]> PAIR = ClassTag.apply(LongAccumulator[].class);

  static ByteAccumulators register(SparkContext context) {
    return new ByteAccumulators(context.longAccumulator(RDMA), context.longAccumulator(FALLBACK));
  }

  /** Makes a copy. On a task's thread, Spark adds that copy to the results of the task. */
  static ByteAccumulators deserialize(byte[] bytes, SerializerInstance serializer) {
    LongAccumulator[] pair = serializer.deserialize(ByteBuffer.wrap(bytes), PAIR);
    return new ByteAccumulators(pair[0], pair[1]);
  }

  byte[] serialize(SerializerInstance serializer) {
    return JavaUtils.bufferToArray(
        serializer.serialize(new LongAccumulator[] {rdma, fallback}, PAIR));
  }

  void add(long rdmaBytes, long fallbackBytes) {
    if (rdmaBytes > 0 || fallbackBytes > 0) {
      rdma.add(rdmaBytes);
      fallback.add(fallbackBytes);
    }
  }

  @Override
  public String toString() {
    return "%d by RDMA, %d by Spark's own client".formatted(rdma.sum(), fallback.sum());
  }
}
