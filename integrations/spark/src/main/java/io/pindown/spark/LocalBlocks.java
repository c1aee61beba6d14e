package io.pindown.spark;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Locale;
import java.util.Optional;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;
import scala.Option;

/**
 * The shuffle blocks that this executor has written.
 *
 * <p>Spark stores a checksum for each partition of a map file, but consults it only after a codec
 * has failed. With compression off no codec can, so here the block is checked before it is served.
 */
class LocalBlocks {
  private final BlockManager manager;
  private final IndexShuffleBlockResolver files;
  private final String algorithm;
  private final boolean verifying;

  LocalBlocks(SparkConf conf, BlockManager manager, IndexShuffleBlockResolver files) {
    this.manager = manager;
    this.files = files;
    algorithm = conf.get("spark.shuffle.checksum.algorithm", "ADLER32").toUpperCase(Locale.ROOT);
    // The stored checksums may be those of other bytes if spills were encrypted again as they were
    // merged, or if two attempts of a map task share one file name.
    verifying =
        !conf.getBoolean("spark.shuffle.compress", true)
            && !conf.getBoolean("spark.io.encryption.enabled", false)
            && !conf.getBoolean("spark.shuffle.useOldFetchProtocol", false);
  }

  /** Returns where the block lies. */
  ManagedBuffer find(BlockId block) {
    return manager.getLocalBlockData(block);
  }

  /** Says how the block is known to differ from what was written, if it is. */
  Optional<String> findDamage(BlockId block) throws IOException {
    return switch (block) {
      case ShuffleBlockId one when verifying ->
          findDamage(one.shuffleId(), one.mapId(), one.reduceId(), one.reduceId() + 1);
      case ShuffleBlockBatchId batch when verifying ->
          findDamage(batch.shuffleId(), batch.mapId(), batch.startReduceId(), batch.endReduceId());
      default -> Optional.empty();
    };
  }

  private Optional<String> findDamage(int shuffle, long map, int from, int to) throws IOException {
    File stored = files.getChecksumFile(shuffle, map, algorithm, Option.empty());
    if (!stored.exists()) {
      // They are turned off, or a decommissioned executor sent the file without them.
      return Optional.empty();
    }
    long[] offsets = readLongs(files.getIndexFile(shuffle, map, Option.empty()), from, to + 1);
    long[] checksums = readLongs(stored, from, to);
    File data = files.getDataFile(shuffle, map);
    byte[] buffer = new byte[Math.clamp(offsets[checksums.length] - offsets[0], 1, 64 * 1024)];
    try (InputStream in = Files.newInputStream(data.toPath())) {
      in.skipNBytes(offsets[0]);
      for (int i = 0; i < checksums.length; i++) {
        if (checksum(in, offsets[i + 1] - offsets[i], buffer) != checksums[i]) {
          return Optional.of(
              "Partition %d of %s does not have the checksum that it was written with."
                  .formatted(from + i, data));
        }
      }
    }
    return Optional.empty();
  }

  private long checksum(InputStream in, long length, byte[] buffer) throws IOException {
    Checksum checksum = ShuffleChecksumHelper.getChecksumByAlgorithm(algorithm);
    for (long left = length; left > 0; left -= buffer.length) {
      checksum.update(buffer, 0, in.readNBytes(buffer, 0, (int) Math.min(left, buffer.length)));
    }
    return checksum.getValue();
  }

  private static long[] readLongs(File file, int from, int to) throws IOException {
    long[] values = new long[to - from];
    try (InputStream in = Files.newInputStream(file.toPath())) {
      in.skipNBytes((long) from * Long.BYTES);
      ByteBuffer.wrap(in.readNBytes(values.length * Long.BYTES)).asLongBuffer().get(values);
    }
    return values;
  }
}
