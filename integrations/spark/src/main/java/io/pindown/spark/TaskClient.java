package io.pindown.spark;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.MergedBlocksMetaListener;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.storage.BlockId;
import org.jspecify.annotations.Nullable;

/**
 * The client that the readers of one task fetch with. It tries RDMA, and hands what fails to
 * Spark's client, which has the retries; a failure reported from here would rerun map tasks.
 *
 * <p>A reader waits for each block with no timeout, so until the task ends every block gets exactly
 * one callback, whatever goes wrong.
 */
final class TaskClient extends BlockStoreClient {
  final AtomicLong rdmaBytes = new AtomicLong();
  final AtomicLong fallbackBytes = new AtomicLong();

  private final ShuffleNode node;
  private final BlockStoreClient sparkClient;
  private final TaskBuffers buffers = new TaskBuffers();
  private final AtomicBoolean ended = new AtomicBoolean();

  /** The running fetches, plus one until the task ends. Whoever leaves last cleans up. */
  private final AtomicInteger users = new AtomicInteger(1);

  private volatile boolean aborted;

  TaskClient(ShuffleNode node, BlockStoreClient sparkClient) {
    this.node = node;
    this.sparkClient = sparkClient;
  }

  @Override
  public void fetchBlocks(
      String host,
      int port,
      String executorId,
      String[] blocks,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager files) {
    var fallback = new Counted(listener, this::countFallback);
    Consumer<String[]> bySpark =
        rest -> sparkClient.fetchBlocks(host, port, executorId, rest, fallback, files);
    try {
      // Spark never mixes chunks with other blocks in a request.
      if (blocks.length > 0 && BlockId.apply(blocks[0]).isShuffleChunk()) {
        throw new RdmaFailure(
            FallbackReason.PUSH_MERGED, "Push-merged blocks lie with the shuffle service.");
      }
      var counted = new Counted(listener, this::countRdma);
      Fetch fetch = new Fetch(node.rdma(), buffers, executorId, blocks, counted, files);
      users.incrementAndGet();
      Thread.ofVirtual().name("pindown-shuffle-fetch").start(() -> run(fetch, bySpark, listener));
    } catch (RdmaFailure failure) {
      if (node.settings.strict()) {
        // Fails the task and not the fetch, since running the map tasks again would not help.
        throw new IllegalStateException(strictMessage(failure), failure);
      }
      fallBack(blocks, failure, bySpark, listener);
    }
  }

  private void run(Fetch fetch, Consumer<String[]> bySpark, BlockFetchingListener listener) {
    try {
      fetch.run(ended::get);
    } catch (Throwable e) {
      fallBack(fetch.remaining(), fetch.explain(e), bySpark, listener);
    } finally {
      leave();
    }
  }

  /** Hands the blocks to Spark's client, or in strict mode fails them. */
  private void fallBack(
      String[] blocks,
      RdmaFailure why,
      Consumer<String[]> bySpark,
      BlockFetchingListener listener) {
    if (ended.get()) {
      return;
    }
    try {
      if (node.settings.strict()) {
        throw new IOException(strictMessage(why), why);
      }
      node.fellBack(why, blocks.length);
      bySpark.accept(blocks);
    } catch (Throwable e) {
      for (String block : blocks) {
        listener.onBlockFetchFailure(block, e);
      }
    }
  }

  private static String strictMessage(RdmaFailure failure) {
    return "Shuffle blocks cannot go by RDMA, and %s is true: %s"
        .formatted(Settings.STRICT, failure.getMessage());
  }

  private void countRdma(long bytes) {
    rdmaBytes.addAndGet(bytes);
    node.metrics.rdmaBytes.inc(bytes);
    node.metrics.rdmaBlocks.inc();
  }

  private void countFallback(long bytes) {
    fallbackBytes.addAndGet(bytes);
    node.metrics.fallbackBytes.inc(bytes);
  }

  /**
   * Stops the fetches, without waiting for them. When the last has stopped, every buffer of the
   * task is back in the pool.
   *
   * @param aborted whether the task was cancelled or failed; then idle pool memory is unpinned too
   */
  void endTask(boolean aborted) {
    if (ended.compareAndSet(false, true)) {
      this.aborted = aborted;
      leave();
    }
  }

  private void leave() {
    if (users.decrementAndGet() == 0) {
      buffers.releaseAll();
      if (aborted) {
        Thread.startVirtualThread(node::trim); // The task's thread may be interrupted.
      }
    }
  }

  @Override
  public Cause diagnoseCorruption(
      String host,
      int port,
      String executorId,
      int shuffleId,
      long mapId,
      int reduceId,
      long checksum,
      String algorithm) {
    return sparkClient.diagnoseCorruption(
        host, port, executorId, shuffleId, mapId, reduceId, checksum, algorithm);
  }

  @Override
  public void getMergedBlockMeta(
      String host,
      int port,
      int shuffleId,
      int shuffleMergeId,
      int reduceId,
      MergedBlocksMetaListener listener) {
    sparkClient.getMergedBlockMeta(host, port, shuffleId, shuffleMergeId, reduceId, listener);
  }

  @Override
  public void close() {
    endTask(false);
  }

  private record Counted(BlockFetchingListener listener, LongConsumer count)
      implements BlockFetchingListener {
    @Override
    public void onBlockFetchSuccess(String name, ManagedBuffer block) {
      count.accept(block.size()); // First: the task may end as soon as it has the block.
      listener.onBlockFetchSuccess(name, block);
    }

    @Override
    public void onBlockFetchFailure(String name, Throwable cause) {
      listener.onBlockFetchFailure(name, cause);
    }
  }
}
