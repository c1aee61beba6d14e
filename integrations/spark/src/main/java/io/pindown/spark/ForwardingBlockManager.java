package io.pindown.spark;

import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.MergedBlockMeta;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.DiskBlockManager;
import org.apache.spark.storage.HostLocalDirManager;
import org.apache.spark.storage.ShuffleMergedBlockId;
import org.objenesis.ObjenesisStd;
import org.objenesis.instantiator.ObjectInstantiator;
import scala.Option;
import scala.collection.immutable.Seq;

/**
 * Gives Spark's reader our client. The reader takes its client from a block manager, so this one
 * returns ours, and forwards every other method that the reader calls to the real one.
 *
 * <p>No constructor runs, because Spark's would make folders and an RPC endpoint. A method that is
 * not forwarded would therefore find null fields; {@code SparkInternalsTest} reads Spark's bytecode
 * to show that the reader calls none.
 */
final class ForwardingBlockManager extends BlockManager {
  private static final ObjectInstantiator<ForwardingBlockManager> WITHOUT_CONSTRUCTOR =
      new ObjenesisStd().getInstantiatorOf(ForwardingBlockManager.class);

  private BlockManager real;
  private BlockStoreClient client;

  @SuppressWarnings({"NullAway", "unused"}) // Only the compiler needs it.
  private ForwardingBlockManager() {
    super(null, null, null, null, null, null, null, null, null, null, null);
  }

  static BlockManager of(BlockManager real, BlockStoreClient client) {
    ForwardingBlockManager manager = WITHOUT_CONSTRUCTOR.newInstance();
    manager.real = real;
    manager.client = client;
    return manager;
  }

  @Override
  public BlockStoreClient blockStoreClient() {
    return client;
  }

  @Override
  public BlockManagerId blockManagerId() {
    return real.blockManagerId();
  }

  @Override
  public DiskBlockManager diskBlockManager() {
    return real.diskBlockManager();
  }

  @Override
  public boolean externalShuffleServiceEnabled() {
    return real.externalShuffleServiceEnabled();
  }

  @Override
  public int externalShuffleServicePort() {
    return real.externalShuffleServicePort();
  }

  @Override
  public Option<HostLocalDirManager> hostLocalDirManager() {
    return real.hostLocalDirManager();
  }

  @Override
  public ManagedBuffer getLocalBlockData(BlockId block) {
    return real.getLocalBlockData(block);
  }

  @Override
  public ManagedBuffer getHostLocalShuffleData(BlockId block, String[] folders) {
    return real.getHostLocalShuffleData(block, folders);
  }

  @Override
  public Seq<ManagedBuffer> getLocalMergedBlockData(ShuffleMergedBlockId block, String[] folders) {
    return real.getLocalMergedBlockData(block, folders);
  }

  @Override
  public MergedBlockMeta getLocalMergedBlockMeta(ShuffleMergedBlockId block, String[] folders) {
    return real.getLocalMergedBlockMeta(block, folders);
  }
}
