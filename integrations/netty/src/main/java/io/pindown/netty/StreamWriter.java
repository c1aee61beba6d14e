package io.pindown.netty;

import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;

/**
 * Moves a channel's flushed messages into its stream; on the loop. What does not fit stays in the
 * outbound buffer, which makes the channel unwritable.
 */
final class StreamWriter implements WritableByteChannel {
  private static final int MAX_BUFFERS = 1024;
  private static final long MAX_BYTES = 256 << 10;

  private final RdmaSocketChannel channel;
  private boolean waiting;

  StreamWriter(RdmaSocketChannel channel) {
    this.channel = channel;
  }

  /** Writes what fits, and has {@code resume} run on the loop when more will. */
  void write(ChannelOutboundBuffer messages, Runnable resume) throws IOException {
    int spins = channel.config().getWriteSpinCount();
    while (spins-- > 0 && !messages.isEmpty() && writeSome(messages)) {}
    if (!messages.isEmpty() && !waiting) {
      waiting = true;
      channel
          .binding()
          .executeAfter(
              channel.stream().writable(),
              () -> {
                waiting = false;
                resume.run();
              });
    }
  }

  /** Returns false if the stream is full. */
  private boolean writeSome(ChannelOutboundBuffer messages) throws IOException {
    if (messages.current() instanceof FileRegion file) {
      long count =
          file.transferred() < file.count() ? file.transferTo(this, file.transferred()) : 0;
      messages.progress(count);
      return file.transferred() >= file.count() ? messages.remove() : count > 0;
    }
    ByteBuffer[] buffers = messages.nioBuffers(MAX_BUFFERS, MAX_BYTES);
    if (messages.nioBufferCount() == 0) {
      return messages.remove();
    }
    int count = channel.stream().write(buffers, messages.nioBufferCount());
    messages.removeBytes(count);
    return count > 0;
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    return channel.stream().write(new ByteBuffer[] {source}, 1);
  }

  @Override
  public boolean isOpen() {
    return channel.isOpen();
  }

  @Override
  public void close() {
    var _ = channel.close();
  }
}
