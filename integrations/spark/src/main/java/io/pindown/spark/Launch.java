package io.pindown.spark;

import java.lang.reflect.Field;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.network.BlockTransferService;
import org.apache.spark.network.netty.NettyBlockTransferService;

/**
 * How an executor was started.
 *
 * @param host the name by which other executors reach this one
 * @param bindAddress where Spark serves its own blocks, which differs behind address translation
 */
record Launch(
    SparkConf conf,
    SecurityManager security,
    String executorId,
    String host,
    String bindAddress,
    int cores) {
  /** Spark's settings show no bind address and no cores. It keeps them only in private fields. */
  static Launch of(
      SparkConf conf, SecurityManager security, String executorId, BlockTransferService spark) {
    String bindAddress = (String) field(spark, "bindAddress");
    int cores = (Integer) field(spark, "numCores");
    return new Launch(conf, security, executorId, spark.hostName(), bindAddress, cores);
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

  /** Returns a name for an executor of this application that no other application has. */
  String identityOf(String executor) {
    return conf.getAppId() + "/" + executor;
  }
}
