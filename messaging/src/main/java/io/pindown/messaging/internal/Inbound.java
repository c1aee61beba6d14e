package io.pindown.messaging.internal;

import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.Transfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The receiving half of a {@link ByteStream}. A buffer is posted again once it has been read, so a
 * reader that is slow holds up the peer's sends, and that is the flow control.
 */
public final class Inbound {
  private static final Executor SOON =
      CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS, Thread::startVirtualThread);

  private record Buffer(Region region, ByteBuffer unread, Transfer receive) {}

  private final Endpoint endpoint;
  private final ArrayDeque<Buffer> posted = new ArrayDeque<>();
  private final ArrayDeque<Buffer> arrived = new ArrayDeque<>();
  private boolean endArrived;
  private boolean watching;
  private boolean discarding;
  private @Nullable IOException failure;

  Inbound(Endpoint endpoint, List<Region> buffers) {
    this.endpoint = endpoint;
    synchronized (this) {
      buffers.forEach(region -> post(region, region.segment().asByteBuffer()));
    }
  }

  /** Reads from one message that has arrived, and returns how many bytes, or -1 at the end. */
  public synchronized int read(ByteBuffer target) throws IOException {
    if (!target.hasRemaining()) {
      return 0;
    }
    if (hasBytes()) {
      ByteBuffer unread = arrived.getFirst().unread;
      int count = Math.min(target.remaining(), unread.remaining());
      target.put(unread.slice(unread.position(), count));
      if (!unread.position(unread.position() + count).hasRemaining()) {
        post(arrived.removeFirst().region, unread);
      }
      return count;
    }
    if (failure != null && posted.isEmpty() && !endArrived) {
      throw ByteStream.again(failure);
    }
    return endArrived ? -1 : 0;
  }

  /** Returns the receive to wait for, or null if {@link #read} has something to say now. */
  public synchronized @Nullable Transfer awaited() {
    return !arrived.isEmpty() || posted.isEmpty() ? null : posted.getFirst().receive;
  }

  public synchronized boolean hasBytes() {
    return !arrived.isEmpty() || collect();
  }

  /** Returns whether the peer has ended its stream, and all of it has been read. */
  public synchronized boolean isAtEnd() {
    return !hasBytes() && endArrived;
  }

  /** Drops what has come and what will, so that the peer's sends are never held up. */
  public synchronized void discard() {
    discarding = true;
    merge();
  }

  synchronized void fail(IOException cause) {
    arrived.clear();
    posted.clear();
    endArrived = false;
    failure = cause;
  }

  /** Takes in the oldest receive if it is done, and returns whether it brought bytes. */
  private boolean collect() {
    if (posted.isEmpty() || !posted.getFirst().receive.isDone()) {
      return false;
    }
    Buffer buffer = posted.removeFirst();
    try {
      ByteBuffer message = buffer.unread.limit((int) buffer.receive.bytes());
      byte type = message.hasRemaining() ? message.get() : 0;
      if (type == ByteStream.MORE && message.hasRemaining()) {
        return arrived.add(buffer);
      }
      endArrived = type == ByteStream.LAST;
      if (!endArrived) {
        failure = new IOException("The peer sent a message that is no part of a byte stream.");
      }
    } catch (PindownException e) {
      failure = ByteStream.reset(e.getMessage());
    }
    posted.clear();
    return endArrived && buffer.unread.hasRemaining() && arrived.add(buffer);
  }

  private void post(Region region, ByteBuffer bytes) {
    try {
      if (!endArrived && failure == null) {
        posted.add(new Buffer(region, bytes.clear(), endpoint.receive(region)));
        watch();
      }
    } catch (PindownException e) {
      // The receives before it hold what came before the connection ended, and are read first.
      failure = ByteStream.reset(e.getMessage());
    }
  }

  /** Has {@link #merge} called a little after the last buffer that is posted now has been used. */
  private void watch() {
    if (!watching && !posted.isEmpty()) {
      watching = true;
      var _ = posted.getLast().receive.completion().whenCompleteAsync((_, _) -> watched(), SOON);
    }
  }

  private synchronized void watched() {
    watching = false;
    merge();
    watch();
  }

  /**
   * Joins short messages that nobody has read yet. Otherwise a few small writes would use up all
   * buffers, and a peer that writes and closes would have to wait for our reader.
   */
  private void merge() {
    for (int left = posted.size(); left > 0 && collect(); left--) {}
    ByteBuffer last = ByteBuffer.allocate(0);
    for (int left = arrived.size(); left > 0; left--) {
      Buffer buffer = arrived.removeFirst();
      int count = discarding ? 0 : buffer.unread.remaining();
      int end = last.limit();
      if (end + count <= last.capacity()) {
        last.limit(end + count).put(end, buffer.unread, buffer.unread.position(), count);
        post(buffer.region, buffer.unread);
      } else {
        arrived.add(buffer);
        last = buffer.unread;
      }
    }
  }
}
