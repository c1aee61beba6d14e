package io.pindown.spark;

import java.lang.reflect.Field;
import org.apache.spark.network.BlockTransferService;
import org.apache.spark.network.netty.NettyBlockTransferService;

/**
 * What an executor was given on its command line. Spark's settings do not show it, and Spark keeps
 * it only in private fields.
 *
 * @param bindAddress where Spark serves its own blocks
 */
record Launch(String bindAddress, int cores) {
  static Launch of(BlockTransferService spark) {
    return new Launch((String) field(spark, "bindAddress"), (Integer) field(spark, "numCores"));
  }

  private static Object field(BlockTransferService spark, String name) {
    try {
      Field field = NettyBlockTransferService.class.getDeclaredField(name);
      field.setAccessible(true);
      return field.get(spark);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This version of Spark does not keep an executor's " + name, e);
    }
  }
}
