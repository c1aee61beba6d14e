package io.pindown.spark;

import io.pindown.PindownException;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.MergedBlocksMetaListener;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.storage.BlockId;
import org.jspecify.annotations.Nullable;

/**
 * The client that one of Spark's readers fetches with. It tries RDMA, and hands what fails to
 * Spark's client, which has the retries; a failure reported from here would rerun map tasks.
 *
 * <p>The reader waits for each block with no timeout, so until the task ends every block gets
 * exactly one callback, whatever goes wrong.
 */
final class TaskClient extends BlockStoreClient {
  private final ShuffleNode node;
  private final BlockStoreClient sparkClient;
  private final TaskBuffers buffers = new TaskBuffers();
  private final AtomicLong rdmaBytes = new AtomicLong();
  private final AtomicLong fallbackBytes = new AtomicLong();
  private final AtomicBoolean ended = new AtomicBoolean();

  /** The running fetches, plus one until the task ends. Whoever leaves last cleans up. */
  private final AtomicInteger users = new AtomicInteger(1);

  private volatile boolean aborted;

  TaskClient(ShuffleNode node, BlockStoreClient sparkClient) {
    this.node = node;
    this.sparkClient = sparkClient;
  }

  private record Request(
      String host,
      int port,
      String executorId,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager files) {}

  @Override
  public void fetchBlocks(
      String host,
      int port,
      String executorId,
      String[] blockIds,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager files) {
    Request request = new Request(host, port, executorId, listener, files);
    List<String> blocks = List.of(blockIds);
    Fetch fetch;
    try {
      // Spark never mixes chunks with other blocks in a request.
      if (!blocks.isEmpty() && BlockId.apply(blocks.getFirst()).isShuffleChunk()) {
        throw new RdmaFailure(
            FallbackReason.PUSH_MERGED, "Push-merged blocks lie with the shuffle service.");
      }
      fetch = new Fetch(node.rdma(), buffers, new Delivery(listener), executorId, blocks, files);
    } catch (RdmaFailure failure) {
      if (node.isStrict()) {
        // Fails the task and not the fetch, since running the map tasks again would not help.
        throw new IllegalStateException(strictMessage(failure), failure);
      }
      fallBack(request, blocks, failure);
      return;
    }
    users.incrementAndGet();
    Thread.ofVirtual().name("pindown-shuffle-fetch").start(() -> run(fetch, request));
  }

  private void run(Fetch fetch, Request request) {
    RdmaFailure failure;
    try {
      fetch.run();
      return;
    } catch (RdmaFailure e) {
      failure = e;
    } catch (Throwable e) {
      // Only the pools' exceptions get here; PeerConnection has wrapped the endpoint's.
      failure =
          new RdmaFailure(
              e instanceof OutOfMemoryError || e instanceof PindownException
                  ? FallbackReason.NO_MEMORY
                  : FallbackReason.TRANSFER_FAILED,
              "Cannot fetch from executor " + request.executorId(),
              e);
    } finally {
      leave();
    }
    if (ended.get()) {
      return;
    }
    if (node.isStrict()) {
      fail(request, fetch.remaining(), new IOException(strictMessage(failure), failure));
    } else {
      fallBack(request, fetch.remaining(), failure);
    }
  }

  private void fallBack(Request request, List<String> blocks, RdmaFailure why) {
    try {
      node.fellBack(why, blocks.size());
      sparkClient.fetchBlocks(
          request.host(),
          request.port(),
          request.executorId(),
          blocks.toArray(String[]::new),
          new FallbackCounter(request.listener()),
          request.files());
    } catch (Throwable e) {
      fail(request, blocks, e);
    }
  }

  private static void fail(Request request, List<String> blocks, Throwable cause) {
    blocks.forEach(block -> request.listener().onBlockFetchFailure(block, cause));
  }

  private static String strictMessage(RdmaFailure failure) {
    return "Shuffle blocks cannot go by RDMA, and %s is true: %s"
        .formatted(Settings.STRICT, failure.detail());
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

  long rdmaBytes() {
    return rdmaBytes.get();
  }

  long fallbackBytes() {
    return fallbackBytes.get();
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

  private final class Delivery implements Fetch.Receiver {
    private final BlockFetchingListener listener;

    Delivery(BlockFetchingListener listener) {
      this.listener = listener;
    }

    @Override
    public boolean isCancelled() {
      return ended.get();
    }

    @Override
    public void deliver(String name, ManagedBuffer block) {
      // Counted first: the task may end as soon as it has the block.
      rdmaBytes.addAndGet(block.size());
      node.metrics().rdmaBytes.inc(block.size());
      node.metrics().rdmaBlocks.inc();
      listener.onBlockFetchSuccess(name, block);
    }

    @Override
    public void fail(String name, Throwable cause) {
      listener.onBlockFetchFailure(name, cause);
    }
  }

  private final class FallbackCounter implements BlockFetchingListener {
    private final BlockFetchingListener listener;

    FallbackCounter(BlockFetchingListener listener) {
      this.listener = listener;
    }

    @Override
    public void onBlockFetchSuccess(String name, ManagedBuffer block) {
      fallbackBytes.addAndGet(block.size());
      node.metrics().fallbackBytes.inc(block.size());
      listener.onBlockFetchSuccess(name, block);
    }

    @Override
    public void onBlockFetchFailure(String name, Throwable cause) {
      listener.onBlockFetchFailure(name, cause);
    }
  }
}
