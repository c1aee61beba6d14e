package io.pindown.spark;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.Locale;
import java.util.zip.Checksum;
import org.apache.spark.SparkConf;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.storage.BlockManager;
import scala.Option;

/**
 * The blocks of Spark's block manager.
 *
 * <p>Spark stores a checksum for each partition of a map file, but consults it only after a codec
 * has failed. With compression off no codec can, so here the block is checked before it is served.
 */
final class SparkBlocks implements LocalBlocks {
  private final BlockManager manager;
  private final IndexShuffleBlockResolver files;
  private final String algorithm;
  private final boolean verifying;

  SparkBlocks(SparkConf conf, BlockManager manager, IndexShuffleBlockResolver files) {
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

  @Override
  public ManagedBuffer find(ShuffleBlock block) {
    return manager.getLocalBlockData(block.id());
  }

  @Override
  public void verify(ShuffleBlock block) throws IOException {
    if (!verifying) {
      return;
    }
    int shuffle = block.shuffleId();
    File stored = files.getChecksumFile(shuffle, block.mapId(), algorithm, Option.empty());
    if (!stored.exists()) {
      return; // They are turned off, or a decommissioned executor sent the file without them.
    }
    File index = files.getIndexFile(shuffle, block.mapId(), Option.empty());
    long[] offsets = readLongs(index, block.start(), block.end() + 1);
    long[] checksums = readLongs(stored, block.start(), block.end());
    File data = files.getDataFile(shuffle, block.mapId());
    byte[] buffer = new byte[Math.clamp(offsets[checksums.length] - offsets[0], 1, 64 * 1024)];
    try (InputStream in = Files.newInputStream(data.toPath())) {
      in.skipNBytes(offsets[0]);
      for (int i = 0; i < checksums.length; i++) {
        if (checksum(in, offsets[i + 1] - offsets[i], buffer) != checksums[i]) {
          throw new CorruptBlockException(
              "Partition %d of %s does not have the checksum that it was written with."
                  .formatted(block.start() + i, data));
        }
      }
    }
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
    try (DataInputStream in =
        new DataInputStream(new BufferedInputStream(Files.newInputStream(file.toPath())))) {
      in.skipNBytes((long) from * Long.BYTES);
      for (int i = 0; i < values.length; i++) {
        values[i] = in.readLong();
      }
    }
    return values;
  }
}
