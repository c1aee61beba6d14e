package io.pindown.spark;

import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.spark.PeerConnection.Grant;
import io.pindown.spark.Protocol.Block;
import io.pindown.spark.Protocol.Piece;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.jspecify.annotations.Nullable;

/**
 * One of Spark's requests for blocks of one owner, run on one thread. Blocks are delivered in the
 * order of the request, so after a failure those that remain are a suffix of it.
 */
final class Fetch {
  /** Enough to keep a link busy, and few enough to leave room in the queue for other tasks. */
  private static final int MAX_READS_IN_FLIGHT = 32;

  /** The task that the blocks are for. */
  interface Receiver {
    /** Returns true once the task has ended and wants no more blocks. */
    boolean isCancelled();

    /** Takes a block, and retains it if it keeps it. */
    void deliver(String name, ManagedBuffer block);

    /** Hears that no client can fetch this block. */
    void fail(String name, Throwable cause);
  }

  private record Read(Piece piece, long blockLength, Region buffer, boolean kept, Transfer done) {}

  private final Rdma rdma;
  private final TaskBuffers taskBuffers;
  private final Receiver receiver;
  private final String executorId;
  private final List<String> blocks;
  private final @Nullable DownloadFileManager files;
  private final Deque<Read> inFlight = new ArrayDeque<>();

  /** The number of blocks delivered, and so the index of the block in the sink. */
  private int delivered;

  private @Nullable BlockSink sink;
  private long bytesInSink;

  /** Fetches into memory, or with a file manager into files. */
  Fetch(
      Rdma rdma,
      TaskBuffers taskBuffers,
      Receiver receiver,
      String executorId,
      List<String> blocks,
      @Nullable DownloadFileManager files) {
    this.rdma = rdma;
    this.taskBuffers = taskBuffers;
    this.receiver = receiver;
    this.executorId = executorId;
    this.blocks = blocks;
    this.files = files;
  }

  /** Returns the blocks that have not been delivered. */
  List<String> remaining() {
    return blocks.subList(delivered, blocks.size());
  }

  /** Delivers every block, unless the task ends first. */
  void run() throws IOException {
    try {
      attempt();
    } catch (RdmaFailure failure) {
      // A connection can break while idle or through another fetch, and a bit can flip once.
      if (failure.reason() != FallbackReason.TRANSFER_FAILED
          && failure.reason() != FallbackReason.CHECKSUM) {
        throw failure;
      }
      rdma.metrics().retries.inc();
      attempt();
    }
  }

  private void attempt() throws IOException {
    PeerConnection owner = rdma.peers().connectionTo(executorId);
    try {
      while (delivered < blocks.size() && !receiver.isCancelled()) {
        int end = Math.min(blocks.size(), delivered + Protocol.MAX_ENTRIES);
        Grant grant;
        try {
          grant = owner.locate(blocks.subList(delivered, end), bytesInSink);
        } catch (CorruptBlockException e) {
          rdma.metrics().checksumFailures.inc();
          receiver.fail(blocks.get(delivered++), e);
          continue;
        }
        try {
          readAll(owner, grant);
        } finally {
          abandonReads(owner);
          owner.release(grant);
        }
      }
    } finally {
      if (sink != null) {
        sink.discard();
      }
      sink = null;
      bytesInSink = 0;
    }
  }

  private void readAll(PeerConnection owner, Grant grant) throws IOException {
    for (Block block : grant.blocks()) {
      if (files == null && block.length() > Integer.MAX_VALUE) {
        throw new RdmaFailure(
            FallbackReason.NO_MEMORY,
            "A block of %d bytes cannot be fetched into memory.".formatted(block.length()));
      }
      if (block.length() == 0) {
        completeReads(owner);
        deliver();
      }
      for (Piece piece : block.pieces()) {
        if (receiver.isCancelled()) {
          return;
        }
        startRead(owner, piece, block.length());
      }
    }
    completeReads(owner);
  }

  private void startRead(PeerConnection owner, Piece piece, long blockLength) throws IOException {
    while (!inFlight.isEmpty()
        && (inFlight.size() == MAX_READS_IN_FLIGHT || inFlight.getFirst().done().isDone())) {
      completeOldestRead(owner);
    }
    long length = piece.region().length();
    Optional<Region> kept = files == null ? rdma.buffers().tryReceive(length) : Optional.empty();
    Region buffer = kept.isPresent() ? kept.get() : transitBuffer(owner, length);
    boolean started = false;
    try {
      Transfer done = owner.read(piece.region(), buffer);
      started = inFlight.add(new Read(piece, blockLength, buffer, kept.isPresent(), done));
    } finally {
      if (!started) {
        buffer.close();
      }
    }
  }

  /** Empties its own transit buffers before it waits for those of others. */
  private Region transitBuffer(PeerConnection owner, long length) throws IOException {
    while (!inFlight.isEmpty()) {
      Optional<Region> buffer = rdma.buffers().tryTransit(length);
      if (buffer.isPresent()) {
        return buffer.get();
      }
      completeOldestRead(owner);
    }
    return rdma.buffers().awaitTransit(length);
  }

  private void completeReads(PeerConnection owner) throws IOException {
    while (!inFlight.isEmpty()) {
      completeOldestRead(owner);
    }
  }

  private void completeOldestRead(PeerConnection owner) throws IOException {
    Read read = inFlight.getFirst();
    owner.await(read.done());
    ByteBuffer bytes = read.buffer().segment().asByteBuffer();
    verify(read.piece(), bytes.duplicate());
    bytesInSink += bytes.remaining();
    if (read.kept() && sink() instanceof BlockSink.InMemory memory) {
      memory.add(taskBuffers.adopt(inFlight.removeFirst().buffer()));
    } else {
      if (files == null) {
        rdma.metrics().overflowBytes.inc(bytes.remaining());
      }
      sink().copy(bytes);
      inFlight.removeFirst().buffer().close();
    }
    if (bytesInSink == read.blockLength()) {
      deliver();
    }
  }

  /** Spark notices a wrong bit only if the codec does, and with compression off there is none. */
  private void verify(Piece piece, ByteBuffer bytes) throws RdmaFailure {
    CRC32C crc = new CRC32C();
    crc.update(bytes);
    if ((int) crc.getValue() != piece.checksum()) {
      rdma.metrics().checksumFailures.inc();
      throw new RdmaFailure(
          FallbackReason.CHECKSUM,
          "%s from executor %s arrived with a wrong checksum."
              .formatted(blocks.get(delivered), executorId));
    }
  }

  private BlockSink sink() throws IOException {
    if (sink == null) {
      sink =
          files == null ? new BlockSink.InMemory() : new BlockSink.InFile(files, rdma.transport());
    }
    return sink;
  }

  private void deliver() throws IOException {
    ManagedBuffer block = sink().finish();
    sink = null;
    bytesInSink = 0;
    try {
      receiver.deliver(blocks.get(delivered), block);
      delivered++;
    } finally {
      block.release();
    }
  }

  /** Lets the reads in flight end, since their lease is about to, and frees their buffers. */
  private void abandonReads(PeerConnection owner) {
    for (Read read = inFlight.poll(); read != null; read = inFlight.poll()) {
      try {
        owner.await(read.done());
      } catch (RdmaFailure _) {
        // The session has ended, and the read with it. Nobody wants these bytes.
      } finally {
        read.buffer().close();
      }
    }
  }
}
