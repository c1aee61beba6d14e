package io.pindown.spark;

import io.netty.buffer.ByteBuf;
import io.pindown.Region;
import io.pindown.Transfer;
import io.pindown.spark.PeerConnection.Lease;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Piece;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.jspecify.annotations.Nullable;

/**
 * One of Spark's requests for blocks of one owner, run on one thread. Blocks are delivered in the
 * order of the request, so after a failure those that remain are a suffix of it.
 */
final class Fetch {
  /** The task that the blocks are for. */
  interface Receiver {
    /** Returns true once the task has ended and wants no more blocks. */
    boolean isCancelled();

    /** Takes a block, and retains it if it keeps it. */
    void deliver(String name, ManagedBuffer block);

    /** Hears that no client can fetch this block. */
    void fail(String name, Throwable cause);
  }

  private record Read(Piece piece, Region buffer, boolean kept, Transfer done) {}

  private final Rdma rdma;
  private final TaskBuffers taskBuffers;
  private final Receiver receiver;
  private final String executorId;
  private final List<String> blocks;
  private final @Nullable DownloadFileManager files;
  private final Deque<Read> inFlight = new ArrayDeque<>();

  /** The lengths of the current answer's blocks, from the one in the sink on. */
  private final Deque<Long> lengths = new ArrayDeque<>();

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
    Lease next = locate(owner, delivered, 0);
    try {
      while (next != null && !receiver.isCancelled()) {
        Lease lease = next;
        try {
          Located answer = owner.await(lease);
          next = locateAfter(owner, answer); // The owner makes that answer while we read this one.
          readAll(owner, answer);
        } catch (CorruptBlockException e) {
          rdma.metrics().checksumFailures.inc();
          receiver.fail(blocks.get(delivered++), e);
          next = locate(owner, delivered, 0);
        } finally {
          abandonReads(owner);
          owner.release(lease);
        }
      }
    } finally {
      if (next != null) {
        owner.release(next);
      }
      if (sink != null) {
        sink.discard();
      }
      sink = null;
      bytesInSink = 0;
    }
  }

  /** Asks for the blocks from this one on, or returns null if there are none. */
  private @Nullable Lease locate(PeerConnection owner, int first, long offset) {
    int end = Math.min(blocks.size(), first + Protocol.MAX_ENTRIES);
    return first == end ? null : owner.locate(blocks.subList(first, end), offset);
  }

  private @Nullable Lease locateAfter(PeerConnection owner, Located answer) {
    long missing = answer.lengths().stream().mapToLong(length -> length).sum() - bytesInSink;
    missing -= answer.pieces().stream().mapToLong(piece -> piece.region().length()).sum();
    int end = delivered + answer.lengths().size();
    return missing == 0
        ? locate(owner, end, 0)
        : locate(owner, end - 1, answer.lengths().getLast() - missing);
  }

  private void readAll(PeerConnection owner, Located answer) throws IOException {
    lengths.clear();
    lengths.addAll(answer.lengths());
    if (files == null && lengths.getLast() > Integer.MAX_VALUE) {
      throw new RdmaFailure(
          FallbackReason.NO_MEMORY,
          "A block of %d bytes cannot be fetched into memory.".formatted(lengths.getLast()));
    }
    deliverWholeBlocks();
    for (Piece piece : answer.pieces()) {
      if (receiver.isCancelled()) {
        return;
      }
      startRead(owner, piece);
    }
    while (!inFlight.isEmpty()) {
      completeOldestRead(owner);
    }
  }

  private void startRead(PeerConnection owner, Piece piece) throws IOException {
    while (!inFlight.isEmpty() && inFlight.getFirst().done().isDone()) {
      completeOldestRead(owner);
    }
    long length = piece.region().length();
    Optional<Region> kept = files == null ? rdma.buffers().tryReceive(length) : Optional.empty();
    Region buffer = kept.isPresent() ? kept.get() : transitBuffer(owner, length);
    boolean started = false;
    try {
      Transfer done = owner.read(piece.region(), buffer);
      started = inFlight.add(new Read(piece, buffer, kept.isPresent(), done));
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

  /** Waits for a piece, and shares its bytes out among the blocks that it holds. */
  private void completeOldestRead(PeerConnection owner) throws IOException {
    Read read = inFlight.getFirst();
    owner.await(read.done());
    verify(read);
    ByteBuf piece = taskBuffers.adopt(inFlight.removeFirst().buffer());
    try {
      while (piece.isReadable()) {
        int count = (int) Math.min(piece.readableBytes(), lengths.getFirst() - bytesInSink);
        ByteBuf part = piece.readSlice(count);
        if (read.kept() && sink() instanceof BlockSink.InMemory memory) {
          memory.add(part.retain());
        } else {
          rdma.metrics().overflowBytes.inc(files == null ? count : 0);
          sink().copy(part.nioBuffer());
        }
        bytesInSink += count;
        deliverWholeBlocks();
      }
    } finally {
      piece.release();
    }
  }

  /** Spark notices a wrong bit only if the codec does, and with compression off there is none. */
  private void verify(Read read) throws RdmaFailure {
    if (Piece.checksumOf(read.buffer()) != read.piece().checksum()) {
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

  /** Delivers the block in the sink if it is whole, and the empty blocks after it. */
  private void deliverWholeBlocks() throws IOException {
    while (!lengths.isEmpty() && lengths.getFirst() == bytesInSink) {
      ManagedBuffer block = sink().finish();
      sink = null;
      bytesInSink = 0;
      lengths.removeFirst();
      try {
        receiver.deliver(blocks.get(delivered), block);
        delivered++;
      } finally {
        block.release();
      }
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
