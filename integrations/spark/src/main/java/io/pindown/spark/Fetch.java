package io.pindown.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.CompositeByteBuf;
import io.netty.buffer.Unpooled;
import io.pindown.PindownException;
import io.pindown.spark.Protocol.Corrupt;
import io.pindown.spark.Protocol.Locate;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Message;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.zip.CRC32C;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.jspecify.annotations.Nullable;

/** One of Spark's requests for blocks of one owner, run on one thread. */
final class Fetch {
  private final Rdma rdma;
  private final TaskBuffers buffers;
  private final String executorId;
  private final BlockFetchingListener listener;
  private final @Nullable DownloadFileManager files;

  /** The blocks that have had no callback. The sink has the start of the first. */
  private final Deque<String> remaining;

  private @Nullable BlockSink sink;
  private long bytesInSink;

  /** Fetches into memory, or with a file manager into files. */
  Fetch(
      Rdma rdma,
      TaskBuffers buffers,
      String executorId,
      String[] blocks,
      BlockFetchingListener listener,
      @Nullable DownloadFileManager files) {
    this.rdma = rdma;
    this.buffers = buffers;
    this.executorId = executorId;
    this.remaining = new ArrayDeque<>(List.of(blocks));
    this.listener = listener;
    this.files = files;
  }

  String[] remaining() {
    return remaining.toArray(String[]::new);
  }

  /** Gives every block its callback, unless the task ends first. */
  void run(BooleanSupplier taskHasEnded) throws IOException {
    try {
      attempt(taskHasEnded);
    } catch (RdmaFailure failure) {
      // A connection can break while idle or through another fetch, and a bit can flip once.
      if (failure.reason() != FallbackReason.TRANSFER_FAILED
          && failure.reason() != FallbackReason.CHECKSUM) {
        throw failure;
      }
      rdma.metrics.retries.inc();
      attempt(taskHasEnded);
    }
  }

  /** Returns the reason to fall back after {@link #run} has thrown. */
  RdmaFailure explain(Throwable cause) {
    if (cause instanceof RdmaFailure known) {
      return known;
    }
    // Only the pools' exceptions get here; PeerConnection has wrapped the endpoint's.
    boolean noMemory = cause instanceof OutOfMemoryError || cause instanceof PindownException;
    FallbackReason reason = noMemory ? FallbackReason.NO_MEMORY : FallbackReason.TRANSFER_FAILED;
    return new RdmaFailure(reason, "Cannot fetch from executor " + executorId, cause);
  }

  private void attempt(BooleanSupplier taskHasEnded) throws IOException {
    PeerConnection owner = rdma.peers.connectionTo(executorId);
    CompletableFuture<Message> next = locate(owner, 0, 0);
    try {
      while (next != null && !taskHasEnded.getAsBoolean()) {
        Message answer = owner.await(next);
        if (answer instanceof Corrupt(String block, String detail)) {
          // Spark's client would deliver it as it is. A failure runs the map task again.
          rdma.metrics.checksumFailures.inc();
          remaining.remove(block);
          listener.onBlockFetchFailure(
              block, new IOException("On executor %s: %s".formatted(executorId, detail)));
          next = locate(owner, 0, bytesInSink);
        } else {
          Located located = (Located) answer;
          int whole = located.lengths().size() - (located.nextOffset() > 0 ? 1 : 0);
          // The owner makes the next answer while we read this one.
          next = locate(owner, whole, located.nextOffset());
          take(owner, located);
        }
      }
    } finally {
      if (next != null) {
        var _ = next.thenAccept(owner::release);
      }
      if (sink != null) {
        sink.discard();
      }
      sink = null;
      bytesInSink = 0;
    }
  }

  /** Asks for the remaining blocks but the first so many, or returns null if there are none. */
  private @Nullable CompletableFuture<Message> locate(PeerConnection owner, int skip, long offset)
      throws RdmaFailure {
    List<String> blocks = remaining.stream().skip(skip).limit(Protocol.MAX_ENTRIES).toList();
    return blocks.isEmpty() ? null : owner.ask(new Locate(offset, blocks));
  }

  private void take(PeerConnection owner, Located answer) throws IOException {
    CompositeByteBuf bytes = Unpooled.compositeBuffer(Protocol.MAX_ENTRIES);
    try {
      buffers.read(rdma, owner, answer, bytes);
      verify(bytes, answer.checksum());
      for (long length : answer.lengths()) {
        collect(bytes, length);
      }
    } finally {
      bytes.release();
    }
  }

  /** Spark notices a wrong bit only if the codec does, and with compression off there is none. */
  private void verify(ByteBuf bytes, long expected) throws RdmaFailure {
    CRC32C checksum = new CRC32C();
    for (ByteBuffer piece : bytes.nioBuffers()) {
      checksum.update(piece);
    }
    if (checksum.getValue() != expected) {
      rdma.metrics.checksumFailures.inc();
      throw new RdmaFailure(
          FallbackReason.CHECKSUM,
          "The blocks from %s on, of executor %s, arrived with a wrong checksum."
              .formatted(remaining.getFirst(), executorId));
    }
  }

  /** Takes the next bytes for the first remaining block, and delivers it once it has its length. */
  private void collect(CompositeByteBuf bytes, long length) throws IOException {
    if (files == null && length > Integer.MAX_VALUE) {
      throw new RdmaFailure(
          FallbackReason.NO_MEMORY,
          "A block of %d bytes cannot be fetched into memory.".formatted(length));
    }
    if (sink == null) {
      sink =
          files == null
              ? new BlockSink.InMemory()
              : new BlockSink.InFile(files, rdma.channel.transport);
    }
    int count = (int) Math.min(bytes.readableBytes(), length - bytesInSink);
    for (ByteBuf part : bytes.decompose(bytes.readerIndex(), count)) {
      sink.add(part);
    }
    bytes.skipBytes(count);
    bytesInSink += count;
    if (bytesInSink == length) {
      ManagedBuffer block = sink.finish();
      sink = null;
      bytesInSink = 0;
      try {
        listener.onBlockFetchSuccess(remaining.getFirst(), block);
        remaining.removeFirst();
      } finally {
        block.release();
      }
    }
  }
}
