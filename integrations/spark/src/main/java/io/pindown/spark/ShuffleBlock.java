package io.pindown.spark;

import java.io.IOException;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;

/**
 * Consecutive partitions of one map file, from {@code start} up to but not including {@code end}.
 */
record ShuffleBlock(BlockId id, int shuffleId, long mapId, int start, int end) {
  static ShuffleBlock parse(String name) throws IOException {
    return switch (BlockId.apply(name)) {
      case ShuffleBlockId one ->
          new ShuffleBlock(one, one.shuffleId(), one.mapId(), one.reduceId(), one.reduceId() + 1);
      case ShuffleBlockBatchId batch ->
          new ShuffleBlock(
              batch, batch.shuffleId(), batch.mapId(), batch.startReduceId(), batch.endReduceId());
      default -> throw new IOException("it is not a block of a map file.");
    };
  }
}
