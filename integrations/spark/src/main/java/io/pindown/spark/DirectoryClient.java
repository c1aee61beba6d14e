package io.pindown.spark;

import java.net.InetSocketAddress;
import org.apache.spark.rpc.RpcEndpointRef;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/** An executor's way to the driver's {@link Directory}. A call may block on the driver. */
class DirectoryClient {
  private final RpcEndpointRef driver;

  private volatile byte @Nullable [] accumulators;

  DirectoryClient(RpcEndpointRef driver) {
    this.driver = driver;
  }

  /** Announces that this executor serves blocks at that address. */
  void publish(String executorId, String host, int port) {
    ask(Directory.PUBLISH, executorId, host, Integer.toString(port));
  }

  /** Announces that this executor serves no block by RDMA, and why. */
  void publishUnavailable(String executorId, String reason) {
    ask(Directory.PUBLISH, executorId, reason);
  }

  /** Has the driver warn that blocks go by Spark's client. It does not wait. */
  void reportFallback(RdmaFailure why) {
    String[] message = {Directory.FALLBACK, why.reason().metricName, why.getMessage()};
    var _ = driver.ask(message, ClassTag.Any());
  }

  /** Returns the executor's control address, or throws with the reason why it has none. */
  InetSocketAddress lookUp(String executorId) throws RdmaFailure {
    String[] entry;
    try {
      entry = (String[]) ask(Directory.LOOK_UP, executorId);
    } catch (Exception e) { // Scala code throws checked exceptions that it does not declare.
      throw new RdmaFailure(
          FallbackReason.PEER_UNAVAILABLE, "Cannot ask the driver for executor " + executorId, e);
    }
    if (entry.length == 2) {
      return InetSocketAddress.createUnresolved(entry[0], Integer.parseInt(entry[1]));
    }
    throw new RdmaFailure(
        FallbackReason.PEER_UNAVAILABLE,
        entry.length == 0
            ? "Executor %s is gone, or has not started yet.".formatted(executorId)
            : "Executor %s serves no block by RDMA: %s".formatted(executorId, entry[0]));
  }

  /** Returns accumulators that belong to the calling thread's task. */
  ByteAccumulators newAccumulators() {
    if (accumulators == null) {
      accumulators = (byte[]) ask(Directory.ACCUMULATORS);
    }
    return ByteAccumulators.deserialize(accumulators);
  }

  private Object ask(String... message) {
    return driver.askSync(message, ClassTag.Any());
  }
}
