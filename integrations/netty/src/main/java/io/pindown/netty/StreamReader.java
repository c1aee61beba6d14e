package io.pindown.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPromise;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.pindown.Transfer;
import java.io.IOException;

/** Passes a channel's incoming bytes to its pipeline while a read is asked for; on the loop. */
final class StreamReader {
  private final RdmaSocketChannel channel;
  private volatile boolean readPending;
  private volatile boolean shutDown;
  private boolean waiting;
  private boolean ended;

  StreamReader(RdmaSocketChannel channel) {
    this.channel = channel;
  }

  void beginRead() {
    readPending = true;
    awaitBytes();
  }

  /** Withdraws the read that {@code autoRead} had asked for; on any thread. */
  void cancelRead() {
    readPending = false;
  }

  boolean isShutDown() {
    return shutDown;
  }

  void shutDown(ChannelPromise promise) {
    try {
      channel.stream().inbound.discard();
      shutDown = true;
      var _ = channel.binding.execute(this::readIfAsked);
      promise.trySuccess();
    } catch (RuntimeException e) {
      promise.tryFailure(e);
    }
  }

  /** Returns whether bytes have arrived that the pipeline is about to get. */
  boolean isBehind() {
    // A write in channelActive comes before the first read is asked for.
    awaitBytes();
    return waiting && isAsked() && channel.stream().inbound.hasBytes();
  }

  private boolean isAsked() {
    return (readPending || channel.config().isAutoRead()) && channel.isActive() && !ended;
  }

  private void awaitBytes() {
    if (waiting || ended || !channel.isActive() || !channel.isRegistered()) {
      return;
    }
    Transfer next = shutDown ? null : channel.stream().inbound.awaited();
    if (isAsked() || (watchesForEnd() && (next != null || channel.stream().inbound.isAtEnd()))) {
      waiting = true;
      channel.binding.executeAfter(next, this::ready);
    }
  }

  /** As on Netty's native transports, a half-close is told even if no read is asked for. */
  private boolean watchesForEnd() {
    return channel.config().isAllowHalfClosure() && !shutDown;
  }

  private void ready() {
    if (watchesForEnd() && channel.isActive() && !isAsked() && channel.stream().inbound.isAtEnd()) {
      endOfStream();
    }
    readIfAsked();
    waiting = false;
    awaitBytes();
  }

  @SuppressWarnings("deprecation") // Channel.Unsafe has no other type of handle
  private void readIfAsked() {
    if (!isAsked() || !channel.isRegistered()) {
      return;
    }
    RecvByteBufAllocator.Handle handle = channel.unsafe().recvBufAllocHandle();
    handle.reset(channel.config());
    Throwable failure = null;
    int count = 0;
    try {
      do {
        ByteBuf buffer = handle.allocate(channel.config().getAllocator());
        handle.attemptedBytesRead(buffer.writableBytes());
        count = fill(buffer);
        handle.lastBytesRead(count);
        if (count > 0) {
          handle.incMessagesRead(1);
          readPending = false;
          channel.pipeline().fireChannelRead(buffer);
        }
      } while (count > 0 && handle.continueReading() && channel.isActive());
    } catch (Throwable e) {
      failure = e;
    }
    handle.readComplete();
    channel.pipeline().fireChannelReadComplete();
    if (failure != null) {
      channel.pipeline().fireExceptionCaught(failure);
    }
    // A broken connection is closed even with half-closure, so that nobody takes it for an end.
    if (failure instanceof IOException || failure instanceof OutOfMemoryError) {
      channel.unsafe().close(channel.unsafe().voidPromise());
    } else if (count < 0) {
      endOfStream();
    }
  }

  /** Reads into a buffer, and releases it if it stays empty. */
  private int fill(ByteBuf buffer) throws IOException {
    int count = 0;
    try {
      int start = buffer.writerIndex();
      count =
          shutDown
              ? -1
              : channel.stream().inbound.read(buffer.nioBuffers(start, buffer.writableBytes())[0]);
      buffer.writerIndex(start + Math.max(count, 0));
      return count;
    } finally {
      if (count <= 0) {
        buffer.release();
      }
    }
  }

  private void endOfStream() {
    ended = true;
    boolean byPeer = !shutDown;
    shutDown = true;
    if (channel.config().isAllowHalfClosure()) {
      if (byPeer) {
        channel.pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
      }
      channel.pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
    } else if (byPeer) {
      channel.unsafe().close(channel.unsafe().voidPromise());
    }
  }
}
