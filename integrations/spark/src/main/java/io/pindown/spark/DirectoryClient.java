package io.pindown.spark;

import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.util.RpcUtils;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;

/** An executor's way to the driver's {@link Directory}. Every call may block on the driver. */
final class DirectoryClient implements PeerDirectory {
  private final RpcEndpointRef driver;
  private final Map<Long, ByteAccumulators> byTask = new ConcurrentHashMap<>();
  private volatile byte @Nullable [] accumulators;

  DirectoryClient(SparkConf conf, RpcEnv rpcEnv) {
    driver = RpcUtils.makeDriverRef(Directory.NAME, conf, rpcEnv);
  }

  @Override
  public void publish(String executorId, InetSocketAddress control) {
    String port = Integer.toString(control.getPort());
    ask(String[].class, Directory.PUBLISH, executorId, control.getHostString(), port);
  }

  @Override
  public void publishUnavailable(String executorId, String reason) {
    ask(String[].class, Directory.PUBLISH, executorId, reason);
  }

  @Override
  public void reportFallback(RdmaFailure why) {
    String[] message = {Directory.FALLBACK, why.reason().metricName(), why.detail()};
    var _ = driver.ask(message, ClassTag.apply(String[].class));
  }

  @Override
  public InetSocketAddress lookUp(String executorId) throws RdmaFailure {
    String[] entry;
    try {
      entry = ask(String[].class, Directory.LOOK_UP, executorId);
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

  /** Returns the accumulators of the calling thread's task, which all its readers share. */
  ByteAccumulators accumulatorsOf(TaskContext task) {
    ByteAccumulators ofTask = byTask.get(task.taskAttemptId());
    if (ofTask == null) {
      ofTask = newAccumulators();
      byTask.put(task.taskAttemptId(), ofTask);
      task.addTaskCompletionListener((TaskContext ended) -> {
        byTask.remove(ended.taskAttemptId());
      });
    }
    return ofTask;
  }

  private ByteAccumulators newAccumulators() {
    byte[] serialized = accumulators;
    if (serialized == null) {
      serialized = ask(byte[].class, Directory.ACCUMULATORS);
      accumulators = serialized;
    }
    return ByteAccumulators.deserialize(
        serialized, SparkEnv.get().closureSerializer().newInstance());
  }

  private <T> T ask(Class<T> answer, String... message) {
    return driver.askSync(message, ClassTag.<T>apply(answer));
  }
}
