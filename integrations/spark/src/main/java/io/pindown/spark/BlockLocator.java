package io.pindown.spark;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.spark.Protocol.Locate;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Piece;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;

/**
 * Turns a request for blocks into pieces that the reader can take by RDMA. The blocks are read from
 * their files, end to end, into buffers of the staging pool, so small ones share a piece.
 *
 * <p>Mapping the files would save no pass over the bytes, since each gets a checksum, and a disk
 * error under a mapping would crash the JVM.
 */
final class BlockLocator {
  /** An answer ends at this size, so that it is read while the next is made. */
  private static final long MAX_ANSWER_BYTES = 4 << 20;

  /** Where a block lies, and how many of its bytes earlier answers had. */
  private record Extent(Path file, long start, long length, long offset) {}

  private final LocalBlocks localBlocks;
  private final RegionPool staging;
  private final int pieceLength;
  private final ShuffleMetrics metrics;

  /** The domain closes the pool. */
  BlockLocator(Domain domain, Settings settings, LocalBlocks localBlocks, ShuffleMetrics metrics) {
    this.localBlocks = localBlocks;
    this.metrics = metrics;
    this.pieceLength = settings.budget().pieceLength();
    this.staging =
        domain.newPool(
            Access.REMOTE_READ,
            PoolOptions.defaults()
                .withSharedKeys(true) // Any executor may ask for any block.
                .withMaxBytes(settings.budget().staging())
                .withMaxWait(settings.timeout().dividedBy(2)) // Refuse before the reader gives up.
                .withIdleTimeout(settings.idleTimeout()));
  }

  /**
   * Answers for as much of the request as there is room for, and at least one piece or empty block.
   *
   * @param lease gets the buffers of the pieces. The caller closes them, after a failure too.
   */
  Located locate(Locate request, List<Region> lease) throws RdmaFailure, CorruptBlockException {
    try {
      List<Extent> blocks = resolveFirst(request);
      long wanted = blocks.stream().mapToLong(block -> block.length() - block.offset()).sum();
      allocate(Math.min(wanted, MAX_ANSWER_BYTES), lease);
      List<Long> lengths = fill(lease, blocks);
      metrics.servedCopiedBytes.inc(lease.stream().mapToLong(Region::length).sum());
      return new Located(lengths, lease.stream().map(Piece::of).toList());
    } catch (CorruptBlockException e) {
      throw e;
    } catch (Exception e) { // Scala code throws checked exceptions that it does not declare.
      throw new RdmaFailure(
          e instanceof PindownException
              ? FallbackReason.NO_MEMORY
              : FallbackReason.BLOCK_UNAVAILABLE,
          "Cannot serve " + request.blocks().getFirst(),
          e);
    }
  }

  RegionPool pool() {
    return staging;
  }

  /** Finds the first blocks of the request, until there are enough for an answer. */
  private List<Extent> resolveFirst(Locate request) throws IOException {
    List<Extent> blocks = new ArrayList<>();
    long bytes = -request.offset();
    for (String name : request.blocks()) {
      try {
        blocks.add(resolve(name, blocks.isEmpty() ? request.offset() : 0));
      } catch (Exception e) {
        if (blocks.isEmpty()) {
          throw e;
        }
        break; // The reader takes these, and hears of the failure when it asks for the rest.
      }
      bytes += blocks.getLast().length();
      if (bytes >= MAX_ANSWER_BYTES) {
        break;
      }
    }
    return blocks;
  }

  private Extent resolve(String name, long offset) throws IOException {
    ShuffleBlock block = ShuffleBlock.parse(name);
    ManagedBuffer data = localBlocks.find(block);
    if (!(data instanceof FileSegmentManagedBuffer segment)) {
      data.release();
      throw new IOException("it is not in a local file.");
    }
    if (offset < 0 || offset > segment.getLength()) {
      throw new EOFException(
          "it has %d bytes, and no offset %d.".formatted(segment.getLength(), offset));
    }
    if (offset == 0) {
      localBlocks.verify(block);
    }
    return new Extent(segment.getFile().toPath(), segment.getOffset(), segment.getLength(), offset);
  }

  /** Adds buffers for these bytes to the lease, or for as many as the pool has room for. */
  private void allocate(long bytes, List<Region> lease) {
    for (long left = bytes; left > 0; left -= pieceLength) {
      long length = Math.min(left, pieceLength);
      // Only a lease that holds nothing may wait, or two could wait for each other.
      Optional<Region> buffer =
          lease.isEmpty() ? Optional.of(staging.allocate(length)) : staging.tryAllocate(length);
      if (buffer.isEmpty()) {
        return;
      }
      lease.add(buffer.get());
    }
  }

  /** Reads blocks until the buffers are full, and returns the lengths of those that it began. */
  private static List<Long> fill(List<Region> buffers, List<Extent> blocks) throws IOException {
    List<Long> lengths = new ArrayList<>();
    Iterator<Region> unused = buffers.iterator();
    ByteBuffer room = ByteBuffer.allocate(0);
    for (Extent block : blocks) {
      long done = block.offset();
      try (FileChannel file = FileChannel.open(block.file())) {
        while (done < block.length() && (room.hasRemaining() || unused.hasNext())) {
          room = room.hasRemaining() ? room : unused.next().segment().asByteBuffer();
          int wanted = (int) Math.min(room.remaining(), block.length() - done);
          int count = file.read(room.slice(room.position(), wanted), block.start() + done);
          if (count < 0) {
            throw new EOFException(
                "its index gives %d bytes at %d, but %s has %d."
                    .formatted(block.length(), block.start(), block.file(), file.size()));
          }
          room.position(room.position() + count);
          done += count;
        }
      }
      if (done > block.offset() || done == block.length()) {
        lengths.add(block.length());
      }
      if (done < block.length()) {
        break;
      }
    }
    return lengths;
  }
}
