package io.pindown.messaging.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.Transfer;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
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
final class Inbound {
  private static final Executor SOON =
      CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS, Thread::startVirtualThread);

  private final Endpoint endpoint;
  private final ArrayDeque<Buffer> posted = new ArrayDeque<>();
  private final ArrayDeque<Buffer> arrived = new ArrayDeque<>();
  private boolean endArrived;
  private boolean watching;
  private boolean discarding;
  private @Nullable IOException failure;

  private static final class Buffer {
    final Region region;
    final MemorySegment bytes;
    @Nullable Transfer receive;
    long position;
    long limit;

    Buffer(Region region) {
      this.region = region;
      bytes = region.segment();
    }
  }

  Inbound(Endpoint endpoint, List<Region> buffers) {
    this.endpoint = endpoint;
    synchronized (this) {
      buffers.forEach(region -> post(new Buffer(region)));
    }
  }

  synchronized int read(ByteBuffer target) throws IOException {
    int start = target.position();
    while (target.hasRemaining() && (!arrived.isEmpty() || collect())) {
      Buffer buffer = arrived.getFirst();
      int count = (int) Math.min(target.remaining(), buffer.limit - buffer.position);
      MemorySegment.copy(buffer.bytes, buffer.position, MemorySegment.ofBuffer(target), 0, count);
      target.position(target.position() + count);
      buffer.position += count;
      if (buffer.position == buffer.limit) {
        post(arrived.removeFirst());
        break; // asking for the next one would cost a poll, before the caller has seen these
      }
    }
    if (target.position() > start || !arrived.isEmpty() || !target.hasRemaining()) {
      return target.position() - start;
    }
    if (failure != null && posted.isEmpty() && !endArrived) {
      throw ByteStream.again(failure);
    }
    return endArrived ? -1 : 0;
  }

  /** Returns the receive to wait for, or null if {@link #read} has something to say now. */
  synchronized @Nullable Transfer awaited() {
    return !arrived.isEmpty() || posted.isEmpty() ? null : posted.getFirst().receive;
  }

  synchronized boolean isAtEnd() {
    return arrived.isEmpty() && !collect() && endArrived;
  }

  /** Drops what has come and what will, so that the peer's sends are never held up. */
  synchronized void discard() {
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
    Buffer buffer = posted.peekFirst();
    if (buffer == null || buffer.receive == null || !buffer.receive.isDone()) {
      return false;
    }
    posted.removeFirst();
    try {
      buffer.position = ByteStream.HEADER_BYTES;
      buffer.limit = buffer.receive.bytes();
      int type = buffer.limit == 0 ? 0 : buffer.bytes.get(JAVA_BYTE, 0);
      boolean hasBytes = buffer.limit > buffer.position;
      endArrived = type == ByteStream.LAST;
      if (endArrived) {
        posted.clear();
      } else if (type != ByteStream.MORE || !hasBytes) {
        posted.clear();
        failure = new IOException("The peer sent a message that is no part of a byte stream.");
        return false;
      }
      return hasBytes && arrived.add(buffer);
    } catch (PindownException e) {
      posted.clear();
      failure = ByteStream.reset(e.getMessage());
      return false;
    }
  }

  private void post(Buffer buffer) {
    if (endArrived || failure != null) {
      return;
    }
    try {
      buffer.receive = endpoint.receive(buffer.region);
    } catch (PindownException e) {
      // The receives before it hold what came before the connection ended, and are read first.
      failure = ByteStream.reset(e.getMessage());
      return;
    }
    posted.add(buffer);
    watch();
  }

  /** Has {@link #merge} called a little after the last buffer that is posted now has been used. */
  private void watch() {
    Buffer last = posted.peekLast();
    if (!watching && last != null && last.receive != null) {
      watching = true;
      var _ = last.receive.completion().whenCompleteAsync((_, _) -> watched(), SOON);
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
    List<Buffer> unread = List.copyOf(arrived);
    arrived.clear();
    ArrayDeque<Buffer> freed = new ArrayDeque<>();
    for (Buffer buffer : unread) {
      Buffer last = arrived.peekLast();
      long count = buffer.limit - buffer.position;
      if (discarding) {
        freed.add(buffer);
      } else if (last != null && last.limit + count <= last.bytes.byteSize()) {
        MemorySegment.copy(buffer.bytes, buffer.position, last.bytes, last.limit, count);
        last.limit += count;
        freed.add(buffer);
      } else {
        arrived.add(buffer);
      }
    }
    freed.forEach(this::post);
  }
}
