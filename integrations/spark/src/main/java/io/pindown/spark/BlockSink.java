package io.pindown.spark;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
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
import org.apache.spark.network.util.TransportConf;

/** Collects the parts of one block, in order, until it is finished or discarded. */
sealed interface BlockSink {
  /** Retains or copies the next bytes. */
  void add(ByteBuf part) throws IOException;

  /** Returns the block, which the caller releases. */
  ManagedBuffer finish() throws IOException;

  /** Frees what was collected. */
  void discard();

  /** A block that stays in the buffers where it arrived. */
  final class InMemory implements BlockSink {
    private final List<ByteBuf> parts = new ArrayList<>();

    @Override
    public void add(ByteBuf part) {
      parts.add(part.retain());
    }

    @Override
    public ManagedBuffer finish() {
      return new NettyManagedBuffer(Unpooled.wrappedBuffer(parts.toArray(new ByteBuf[0])));
    }

    @Override
    public void discard() {
      parts.forEach(ByteBuf::release);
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
    public void add(ByteBuf part) throws IOException {
      for (ByteBuffer bytes = part.nioBuffer(); bytes.hasRemaining(); ) {
        channel.write(bytes);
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
