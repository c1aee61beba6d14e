package io.pindown.spark;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkContext$;
import org.apache.spark.rpc.RpcAddress;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.PartialFunction;
import scala.runtime.BoxedUnit;

/**
 * The driver's part: it knows the control port of each live executor, and owns the accumulators.
 *
 * <p>A message is a {@code String[]} that starts with its verb. It holds no class of ours, because
 * Spark's RPC layer does not see classes that came with {@code --jars}.
 */
final class Directory implements ThreadSafeRpcEndpoint {
  private static final Logger LOG = LoggerFactory.getLogger(Directory.class);

  static final String NAME = "PindownDirectory";

  /** Takes an executor id, and then its entry: a host and a port, or why it has none. */
  static final String PUBLISH = "publish";

  /** Takes an executor id, and returns its entry, which is empty if there is no such executor. */
  static final String LOOK_UP = "lookUp";

  /** Takes the name of a {@link FallbackReason} and the details, to be logged once. */
  static final String FALLBACK = "fallback";

  /** Returns the serialized {@link ByteAccumulators}. */
  static final String ACCUMULATORS = "accumulators";

  private record Entry(RpcAddress sender, List<String> fields) {}

  private final RpcEnv rpcEnv;
  private final Map<String, Entry> executors = new ConcurrentHashMap<>();
  private final Set<String> loggedReasons = ConcurrentHashMap.newKeySet();
  private volatile @Nullable ByteAccumulators accumulators;

  /** Starts a directory, which ends with the RPC environment. */
  Directory(RpcEnv rpcEnv) {
    this.rpcEnv = rpcEnv;
    rpcEnv.setupEndpoint(NAME, this);
  }

  /** Logs the application's totals, if an executor has read a shuffle. */
  void logTotals() {
    ByteAccumulators totals = accumulators;
    if (totals != null) {
      LOG.info(
          "Remote shuffle bytes: {} by RDMA, {} by Spark's own client.",
          totals.rdma().sum(),
          totals.fallback().sum());
    }
  }

  @Override
  public RpcEnv rpcEnv() {
    return rpcEnv;
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext call) {
    return PartialFunction.fromFunction(message -> {
      call.reply(answer(List.of((String[]) message), call.senderAddress()));
      return BoxedUnit.UNIT;
    });
  }

  private Object answer(List<String> message, RpcAddress sender) {
    return switch (message.getFirst()) {
      case PUBLISH -> {
        executors.put(message.get(1), new Entry(sender, message.subList(2, message.size())));
        yield new String[0];
      }
      case LOOK_UP -> {
        Entry entry = executors.get(message.get(1));
        yield entry == null ? new String[0] : entry.fields().toArray(String[]::new);
      }
      case FALLBACK -> {
        if (loggedReasons.add(message.get(1))) {
          LOG.warn(
              "Shuffle blocks go by Spark's own client, not by RDMA ({}): {}",
              message.get(1),
              message.get(2));
        }
        yield new String[0];
      }
      case ACCUMULATORS -> {
        if (accumulators == null) { // There was no context yet when the directory started.
          accumulators = ByteAccumulators.register(SparkContext$.MODULE$.getActive().get());
        }
        yield accumulators.serialize();
      }
      default -> throw new IllegalArgumentException("Unknown request: " + message);
    };
  }

  @Override
  public void onDisconnected(RpcAddress sender) {
    executors.values().removeIf(entry -> Objects.equals(entry.sender(), sender));
  }
}
