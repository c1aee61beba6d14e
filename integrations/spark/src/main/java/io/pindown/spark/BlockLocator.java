package io.pindown.spark;

import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.RemoteRegion;
import io.pindown.spark.Protocol.Corrupt;
import io.pindown.spark.Protocol.Locate;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Message;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockBatchId;
import org.apache.spark.storage.ShuffleBlockId;

/**
 * Turns a request for blocks into pieces that the reader can take by RDMA. The blocks are read from
 * their files, end to end, into buffers of the staging pool, so small ones share a piece.
 *
 * <p>Mapping the files would save no pass over the bytes, since each gets a checksum, and a disk
 * error under a mapping would crash the JVM.
 */
record BlockLocator(
    LocalBlocks localBlocks, RegionPool staging, int pieceLength, ShuffleMetrics metrics) {
  /**
   * A round trip on Spark's transport costs as much as copying several MiB, so one answer covers a
   * usual request, which is a little above a fifth of {@code spark.reducer.maxSizeInFlight}.
   */
  static final int MAX_ANSWER_BYTES = 16 << 20;

  /** Where a block lies, and how many of its bytes earlier answers had. */
  private record Extent(BlockId id, File file, long start, long length, long offset) {}

  /**
   * Answers for as much of the request as there is room for, and at least one piece or empty block.
   *
   * @param buffers gets those of the pieces. The caller closes them, after a failure too.
   */
  Message locate(Locate request, long lease, List<Region> buffers) throws RdmaFailure {
    try {
      List<Extent> blocks = new ArrayList<>();
      allocate(resolve(request, blocks), buffers);
      return fill(blocks, lease, buffers);
    } catch (Exception e) { // Scala code throws checked exceptions that it does not declare.
      throw new RdmaFailure(
          e instanceof PindownException
              ? FallbackReason.NO_MEMORY
              : FallbackReason.BLOCK_UNAVAILABLE,
          "Cannot serve " + request.blocks().getFirst(),
          e);
    }
  }

  /** Adds the first blocks of the request, and returns the bytes of an answer with them. */
  private long resolve(Locate request, List<Extent> blocks) throws IOException {
    long bytes = -request.offset();
    for (int i = 0; i < request.blocks().size() && bytes < MAX_ANSWER_BYTES; i++) {
      try {
        blocks.add(find(BlockId.apply(request.blocks().get(i)), i == 0 ? request.offset() : 0));
      } catch (Exception e) {
        if (i == 0) {
          throw e;
        }
        break; // The reader takes these, and hears of the failure when it asks for the rest.
      }
      bytes += blocks.getLast().length();
    }
    return Math.min(bytes, MAX_ANSWER_BYTES);
  }

  private Extent find(BlockId block, long offset) throws IOException {
    if (!(block instanceof ShuffleBlockId || block instanceof ShuffleBlockBatchId)) {
      throw new IOException("it is not a block of a map file.");
    }
    ManagedBuffer data = localBlocks.find(block);
    if (!(data instanceof FileSegmentManagedBuffer segment)) {
      data.release();
      throw new IOException("it is not in a local file.");
    }
    if (offset < 0 || offset > data.size()) {
      throw new EOFException("it has %d bytes, and no offset %d.".formatted(data.size(), offset));
    }
    return new Extent(block, segment.getFile(), segment.getOffset(), data.size(), offset);
  }

  /** Adds buffers for these bytes, or for as many as the pool has room for. */
  private void allocate(long bytes, List<Region> buffers) {
    for (long left = bytes; left > 0; left -= pieceLength) {
      long length = Math.min(left, pieceLength);
      // Only a lease that holds nothing may wait, or two could wait for each other.
      Optional<Region> buffer =
          buffers.isEmpty() ? Optional.of(staging.allocate(length)) : staging.tryAllocate(length);
      if (buffer.isEmpty()) {
        return;
      }
      buffers.add(buffer.get());
    }
  }

  /** Reads blocks until the buffers are full. */
  private Message fill(List<Extent> blocks, long lease, List<Region> buffers) throws IOException {
    Deque<ByteBuffer> room = new ArrayDeque<>();
    buffers.forEach(buffer -> room.add(buffer.segment().asByteBuffer()));
    CRC32C checksum = new CRC32C();
    List<Long> lengths = new ArrayList<>();
    long nextOffset = 0;
    for (Extent block : blocks) {
      if (room.isEmpty() && (block.length() > block.offset() || nextOffset > 0)) {
        break;
      }
      Optional<String> damage =
          block.offset() == 0 ? localBlocks.findDamage(block.id()) : Optional.empty();
      if (damage.isPresent()) {
        return new Corrupt(block.id().name(), damage.get());
      }
      long end = read(block, room, checksum);
      nextOffset = end < block.length() ? end : 0;
      lengths.add(block.length());
    }
    List<RemoteRegion> pieces = new ArrayList<>();
    for (Region buffer : buffers) {
      pieces.add(buffer.remote());
      metrics.servedCopiedBytes.inc(buffer.length());
    }
    return new Located(lease, lengths, nextOffset, pieces, checksum.getValue());
  }

  /** Reads as much of the block as there is room for, and returns the offset where that ends. */
  private static long read(Extent block, Deque<ByteBuffer> room, CRC32C checksum)
      throws IOException {
    long done = block.offset();
    try (FileChannel file = FileChannel.open(block.file().toPath())) {
      while (done < block.length() && !room.isEmpty()) {
        ByteBuffer buffer = room.getFirst();
        int wanted = (int) Math.min(buffer.remaining(), block.length() - done);
        ByteBuffer part = buffer.slice(buffer.position(), wanted);
        int count = file.read(part, block.start() + done);
        if (count < 0) {
          throw new EOFException(
              "its index gives %d bytes at %d, but %s has %d."
                  .formatted(block.length(), block.start(), block.file(), file.size()));
        }
        checksum.update(part.flip()); // Now, while the bytes are in the processor's cache.
        done += count;
        if (!buffer.position(buffer.position() + count).hasRemaining()) {
          room.removeFirst();
        }
      }
    }
    return done;
  }
}
