package io.pindown.spark;

import io.pindown.Pindown;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.BlockStoreShuffleReader;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.util.RpcUtils;
import org.jspecify.annotations.Nullable;

/**
 * Spark's sort-based shuffle, with remote blocks fetched by RDMA read. Choose it with {@code
 * spark.shuffle.manager=io.pindown.spark.PindownShuffleManager}; Spark creates and stops it.
 *
 * <p>It extends Spark's manager instead of wrapping it, because Spark SQL tests for that class.
 */
public final class PindownShuffleManager extends SortShuffleManager {
  /** The versions whose internal classes the tests have checked. */
  private static final List<String> SUPPORTED_VERSIONS = List.of("4.2", "4.3");

  /** Null on executors. */
  private final @Nullable Directory directory;

  /** Null on the driver, whose tasks, in local mode, have no remote block. */
  private final @Nullable OnExecutor executor;

  private record OnExecutor(
      ShuffleNode node, DirectoryClient directory, Map<Long, TaskClient> byTask) {
    /** Returns the client of the calling thread's task, which may have thousands of readers. */
    TaskClient clientOf(TaskContext task) {
      TaskClient known = byTask.get(task.taskAttemptId());
      if (known != null) {
        return known;
      }
      TaskClient client = new TaskClient(node, SparkEnv.get().blockManager().blockStoreClient());
      ByteAccumulators accumulators = directory.newAccumulators();
      byTask.put(task.taskAttemptId(), client);
      // Listeners run last to first, so the readers release their blocks before this one runs.
      task.addTaskCompletionListener((TaskContext ended) -> {
        byTask.remove(ended.taskAttemptId());
        client.endTask(ended.isInterrupted() || ended.isFailed());
        accumulators.add(client.rdmaBytes.get(), client.fallbackBytes.get());
      });
      return client;
    }
  }

  /**
   * Called by Spark, on the driver and on each executor.
   *
   * @throws IllegalArgumentException if a {@code spark.pindown} setting is wrong, or if strict mode
   *     is on and no block could ever go by RDMA
   */
  public PindownShuffleManager(SparkConf conf, boolean isDriver) {
    super(conf);
    Settings settings = Settings.from(conf, 1);
    SparkEnv env = SparkEnv.get();
    boolean supported = checkVersion(org.apache.spark.package$.MODULE$.SPARK_VERSION(), settings);
    if (supported && isDriver) {
      checkEncryption(settings, env);
    }
    directory = supported && isDriver ? new Directory(env.rpcEnv()) : null;
    executor = supported && !isDriver ? startExecutor(conf, env) : null;
  }

  /** Returns whether this Spark is supported. If not, Spark's shuffle is left as it is. */
  static boolean checkVersion(String version, Settings settings) {
    if (SUPPORTED_VERSIONS.stream().anyMatch(known -> version.startsWith(known + "."))) {
      return true;
    }
    settings.warnOrRefuse(
        "this plugin supports Spark %s, and this is Spark %s."
            .formatted(String.join(" and ", SUPPORTED_VERSIONS), version));
    return false;
  }

  private static void checkEncryption(Settings settings, SparkEnv env) {
    try {
      settings.requireEncryptionIsKept(env.securityManager());
    } catch (RdmaFailure conflict) {
      settings.warnOrRefuse(conflict.getMessage());
    }
  }

  private OnExecutor startExecutor(SparkConf conf, SparkEnv env) {
    BlockManager blocks = env.blockManager();
    Launch launch =
        Launch.of(conf, env.securityManager(), env.executorId(), blocks.blockTransferService());
    Settings settings = Settings.from(conf, launch.cores());
    var directory = new DirectoryClient(RpcUtils.makeDriverRef(Directory.NAME, conf, env.rpcEnv()));
    ShuffleNode node =
        new ShuffleNode(
            settings,
            launch,
            directory,
            new LocalBlocks(conf, blocks, shuffleBlockResolver()),
            () -> settings.device().map(Pindown.load()::open).orElseGet(Pindown.load()::open));
    env.metricsSystem().registerSource(node.metrics);
    return new OnExecutor(node, directory, new ConcurrentHashMap<>());
  }

  @Override
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMapIndex,
      int endMapIndex,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    if (executor == null) {
      return super.getReader(
          handle, startMapIndex, endMapIndex, startPartition, endPartition, context, metrics);
    }
    SparkEnv env = SparkEnv.get();
    @SuppressWarnings("unchecked")
    BaseShuffleHandle<K, ?, C> base = (BaseShuffleHandle<K, ?, C>) handle;
    var tracker = env.mapOutputTracker();
    int id = handle.shuffleId();
    var merged =
        base.dependency().isShuffleMergeFinalizedMarked()
            ? tracker.getPushBasedShuffleMapSizesByExecutorId(
                id, startMapIndex, endMapIndex, startPartition, endPartition)
            : null;
    return new BlockStoreShuffleReader<>(
        base,
        merged != null
            ? merged.iter()
            : tracker.getMapSizesByExecutorId(
                id, startMapIndex, endMapIndex, startPartition, endPartition),
        context,
        metrics,
        env.serializerManager(),
        ForwardingBlockManager.of(env.blockManager(), executor.clientOf(context)),
        tracker,
        (merged == null || merged.enableBatchFetch())
            && canUseBatchFetch(startPartition, endPartition, context));
  }

  @Override
  public boolean unregisterShuffle(int shuffleId) {
    if (executor != null) {
      executor.node().trim();
    }
    return super.unregisterShuffle(shuffleId);
  }

  @Override
  public void stop() {
    try {
      if (directory != null) {
        directory.logTotals();
      }
      if (executor != null) {
        executor.node().close();
      }
    } finally {
      super.stop();
    }
  }
}
