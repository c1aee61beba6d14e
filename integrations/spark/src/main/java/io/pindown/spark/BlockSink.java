package io.pindown.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.buffer.NettyManagedBuffer;
import org.apache.spark.network.shuffle.DownloadFile;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.DownloadFileWritableChannel;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.network.util.NettyUtils;
import org.apache.spark.network.util.TransportConf;

/** Collects the pieces of one block, in order, until it is finished or discarded. */
sealed interface BlockSink {
  /** Copies the bytes of a transit buffer. */
  void copy(ByteBuffer piece) throws IOException;

  /** Returns the block, which the caller releases. */
  ManagedBuffer finish() throws IOException;

  /** Frees what was collected. */
  void discard();

  /** A block in memory: receive buffers, and where there was none, copies outside the pool. */
  final class InMemory implements BlockSink {
    private final List<ByteBuf> pieces = new ArrayList<>();

    /** Takes a buffer over. */
    void add(ByteBuf piece) {
      pieces.add(piece);
    }

    @Override
    public void copy(ByteBuffer piece) {
      // The memory that Spark's own client would have used for these bytes.
      ByteBuf copy =
          NettyUtils.getSharedPooledByteBufAllocator(true, false).buffer(piece.remaining());
      add(copy);
      copy.writeBytes(piece);
    }

    @Override
    public ManagedBuffer finish() {
      ByteBuf block =
          switch (pieces.size()) {
            case 0 -> Unpooled.EMPTY_BUFFER;
            case 1 -> pieces.getFirst();
            default ->
                UnpooledByteBufAllocator.DEFAULT
                    .compositeBuffer(pieces.size())
                    .addComponents(true, pieces);
          };
      pieces.clear();
      return new NettyManagedBuffer(block);
    }

    @Override
    public void discard() {
      pieces.forEach(ByteBuf::release);
      pieces.clear();
    }
  }

  /** A block of a request that Spark finds too large for memory. */
  final class InFile implements BlockSink {
    private final DownloadFileManager files;
    private final DownloadFile file;
    private final DownloadFileWritableChannel channel;

    InFile(DownloadFileManager files, TransportConf conf) throws IOException {
      this.files = files;
      this.file = files.createTempFile(conf);
      this.channel = file.openForWriting();
    }

    @Override
    public void copy(ByteBuffer piece) throws IOException {
      while (piece.hasRemaining()) {
        channel.write(piece);
      }
    }

    @Override
    public ManagedBuffer finish() throws IOException {
      ManagedBuffer block = channel.closeAndRead();
      if (!files.registerTempFileToClean(file)) {
        file.delete(); // The task has ended.
      }
      return block;
    }

    @Override
    public void discard() {
      JavaUtils.closeQuietly(channel);
      file.delete();
    }
  }
}
