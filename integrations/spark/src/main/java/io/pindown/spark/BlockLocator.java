package io.pindown.spark;

import io.pindown.Access;
import io.pindown.Domain;
import io.pindown.PindownException;
import io.pindown.PoolOptions;
import io.pindown.Region;
import io.pindown.RegionPool;
import io.pindown.spark.MapFiles.MapFile;
import io.pindown.spark.Protocol.Block;
import io.pindown.spark.Protocol.Locate;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Piece;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;

/**
 * Turns a request for blocks into pieces that the reader can take by RDMA. A piece lies in a
 * registered window of the map file, or failing that in a copy in the staging pool.
 */
final class BlockLocator {
  /** An answer ends near this size, so that the first reads start early and leases are short. */
  private static final long MAX_ANSWER_BYTES = 16 << 20;

  private final LocalBlocks localBlocks;
  private final MapFiles mapFiles;
  private final RegionPool staging;
  private final int pieceLength;
  private final ShuffleMetrics metrics;

  /** The domain closes the pool. */
  BlockLocator(
      Domain domain,
      Settings settings,
      LocalBlocks localBlocks,
      MapFiles mapFiles,
      ShuffleMetrics metrics) {
    this.localBlocks = localBlocks;
    this.mapFiles = mapFiles;
    this.metrics = metrics;
    this.pieceLength = settings.budget().pieceLength();
    this.staging =
        domain.newPool(
            Access.REMOTE_READ,
            PoolOptions.defaults()
                .withMaxBytes(settings.budget().staging())
                .withMaxWait(settings.timeout().dividedBy(2)) // Refuse before the reader gives up.
                .withIdleTimeout(settings.idleTimeout()));
  }

  /**
   * Answers for as much of the request as there is room for, and at least one piece or empty block.
   * The caller closes the lease, after a failure too.
   */
  Located locate(Locate request, Lease lease) throws RdmaFailure, CorruptBlockException {
    Answer answer = new Answer(lease);
    List<Block> blocks = new ArrayList<>();
    long offset = request.offset();
    for (String name : request.blocks()) {
      try {
        Extent extent = resolve(name, offset);
        List<Piece> pieces = new ArrayList<>();
        boolean complete = answer.addPieces(extent, offset, pieces);
        if (complete || !pieces.isEmpty()) {
          blocks.add(new Block(extent.length(), pieces));
        }
        if (!complete) {
          break;
        }
      } catch (Exception e) { // Scala code throws checked exceptions that it does not declare.
        if (!blocks.isEmpty()) {
          break; // The reader takes these, and hears of the failure when it asks for the rest.
        }
        if (e instanceof CorruptBlockException corrupt) {
          throw corrupt;
        }
        throw new RdmaFailure(
            e instanceof PindownException
                ? FallbackReason.NO_MEMORY
                : FallbackReason.BLOCK_UNAVAILABLE,
            "Cannot serve " + name,
            e);
      }
      offset = 0;
    }
    return new Located(blocks);
  }

  /** Gives back the staging memory that no lease holds. */
  void trim() {
    staging.trim();
  }

  long usedBytes() {
    return staging.stats().usedBytes();
  }

  /** Where a block lies. */
  private record Extent(MapFile file, long start, long length) {}

  private Extent resolve(String name, long offset) throws IOException {
    ShuffleBlock block = ShuffleBlock.parse(name);
    ManagedBuffer data = localBlocks.find(block);
    if (!(data instanceof FileSegmentManagedBuffer segment)) {
      data.release();
      throw new IOException("it is not in a local file.");
    }
    MapFile file = MapFile.of(block.shuffleId(), segment.getFile().toPath());
    long start = segment.getOffset();
    long length = segment.getLength();
    if (start < 0 || length < 0 || length > file.size() - start) {
      throw new EOFException(
          "its index gives %d bytes at %d, but %s has %d."
              .formatted(length, start, file.path(), file.size()));
    }
    if (offset < 0 || offset > length) {
      throw new EOFException("it has %d bytes, and no offset %d.".formatted(length, offset));
    }
    if (offset == 0) {
      localBlocks.verify(block);
    }
    return new Extent(file, start, length);
  }

  /** One answer in the making. */
  private final class Answer {
    private final Lease lease;
    private final byte[] scratch = new byte[16 * 1024];
    private long bytes;
    private int count;

    Answer(Lease lease) {
      this.lease = lease;
    }

    /** Adds the block's pieces from the offset on, and returns whether there was room for all. */
    boolean addPieces(Extent block, long offset, List<Piece> pieces) throws IOException {
      long end = block.start() + block.length();
      for (long position = block.start() + offset; position < end; ) {
        if (bytes >= MAX_ANSWER_BYTES || count == Protocol.MAX_ENTRIES) {
          return false;
        }
        long wanted = Math.min(end - position, mapFiles.bytesToEndOfWindow(position));
        long length = Math.min(wanted, pieceLength);
        Optional<Region> piece = mapped(block.file(), position, length, wanted);
        if (piece.isEmpty()) {
          piece = copied(block.file(), position, length);
        }
        if (piece.isEmpty()) {
          return false;
        }
        pieces.add(new Piece(piece.get().remote(), checksum(piece.get().segment())));
        position += length;
        bytes += length;
        count++;
      }
      return true;
    }

    private Optional<Region> mapped(MapFile file, long position, long length, long wanted) {
      return mapFiles
          .acquire(file, position, wanted)
          .map(window -> {
            lease.onClose(window::release);
            metrics.servedMappedBytes.inc(length);
            return window.slice(position, length);
          });
    }

    private Optional<Region> copied(MapFile file, long position, long length) throws IOException {
      Optional<Region> buffer = staging.tryAllocate(length);
      if (buffer.isEmpty() && count == 0) {
        // Only a lease that holds nothing may wait, or two could wait for each other.
        buffer = Optional.of(ReadBuffers.allocateOrShrink(staging, length, mapFiles::shrink));
      }
      if (buffer.isPresent()) {
        lease.onClose(buffer.get()::close);
        if (!makeKey(buffer.get())) {
          return Optional.empty();
        }
        read(file, position, buffer.get().segment().asByteBuffer());
        metrics.servedCopiedBytes.inc(length);
      }
      return buffer;
    }

    /** Returns false if a limit refuses the key, and the answer can end with the pieces before. */
    private boolean makeKey(Region buffer) {
      try {
        var _ = buffer.remoteKey();
      } catch (PindownException _) {
        if (count > 0) {
          return false;
        }
        mapFiles.shrink();
        var _ = buffer.remoteKey();
      }
      return true;
    }

    /**
     * Goes through the heap, because a disk error under a mapping is an exception in a copy but
     * would crash the JVM inside the checksum's intrinsic.
     */
    private int checksum(MemorySegment piece) {
      CRC32C crc = new CRC32C();
      for (long at = 0; at < piece.byteSize(); at += scratch.length) {
        int length = (int) Math.min(scratch.length, piece.byteSize() - at);
        MemorySegment.copy(piece, ValueLayout.JAVA_BYTE, at, scratch, 0, length);
        crc.update(scratch, 0, length);
      }
      return (int) crc.getValue();
    }
  }

  private static void read(MapFile file, long position, ByteBuffer target) throws IOException {
    try (FileChannel channel = FileChannel.open(file.path())) {
      while (target.hasRemaining()) {
        if (channel.read(target, position + target.position()) < 0) {
          throw new EOFException(file.path() + " was cut short.");
        }
      }
    }
  }
}
