package io.pindown.messaging.internal;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.Endpoint;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.Transfer;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a {@link ByteStream}. Bytes leave at once while buffers are free. The last
 * free buffer gathers them until it is full or a send completes, so small writes seldom wait.
 */
public final class Outbound implements WritableByteChannel {
  private record Send(Transfer transfer, boolean hasBytes) {}

  private final Endpoint endpoint;
  private final List<Region> buffers;
  private final List<MemorySegment> segments;
  private final ArrayDeque<Send> sends = new ArrayDeque<>();

  /** The buffer that is being filled, if it is free, and the bytes in it after its header. */
  private int current;

  private int filled;
  private boolean shutDown;
  private boolean endSent;
  private boolean watching;
  private boolean lostBytes;
  private @Nullable IOException failure;

  Outbound(Endpoint endpoint, List<Region> buffers) {
    this.endpoint = endpoint;
    this.buffers = buffers;
    segments = buffers.stream().map(Region::segment).toList();
    var _ = endpoint.closed().thenAccept(end -> ended(ByteStream.reset(end.message())));
  }

  private synchronized void ended(IOException cause) {
    reap(1);
    fail(cause);
  }

  @Override
  public int write(ByteBuffer source) throws IOException {
    return write(new ByteBuffer[] {source}, 1);
  }

  /** Takes as many bytes of the first {@code count} buffers as fit, and returns how many. */
  public synchronized int write(ByteBuffer[] sources, int count) throws IOException {
    if (shutDown) {
      throw new ClosedChannelException();
    }
    int written = 0;
    reap(buffers.size());
    for (int index = 0; index < count; index++) {
      ByteBuffer source = sources[index];
      while (source.hasRemaining() && sends.size() < buffers.size() && failure == null) {
        int length = Math.min(source.remaining(), ByteStream.CHUNK_BYTES - filled);
        long offset = ByteStream.HEADER_BYTES + (long) filled;
        MemorySegment.copy(
            MemorySegment.ofBuffer(source), 0, segments.get(current), offset, length);
        source.position(source.position() + length);
        filled += length;
        written += length;
        if (filled == ByteStream.CHUNK_BYTES) {
          send();
        }
      }
    }
    flush();
    if (failure != null) {
      throw ByteStream.again(failure);
    }
    return written;
  }

  /** Returns the send to wait for, or null if {@link #write} can go on now. */
  public synchronized @Nullable Transfer awaited() {
    return sends.size() < buffers.size() ? null : sends.getFirst().transfer;
  }

  @Override
  public synchronized boolean isOpen() {
    return !shutDown;
  }

  /** Ends the outgoing stream after what has been written. */
  @Override
  public synchronized void close() {
    shutDown = true;
    flush();
  }

  /** Returns a send that is not done, or null once everything has arrived or failed. */
  synchronized @Nullable Transfer unfinished() {
    reap(1);
    flush();
    return sends.isEmpty() ? null : sends.getFirst().transfer;
  }

  /** Returns why bytes that were written will not arrive, if so. */
  synchronized @Nullable IOException loss() {
    return lostBytes ? failure : null;
  }

  synchronized void fail(IOException cause) {
    lostBytes |= filled > 0 || sends.stream().anyMatch(Send::hasBytes);
    filled = 0;
    sends.clear();
    failure = failure != null ? failure : cause;
  }

  private void flush() {
    if (failure != null || (filled == 0 && shutDown == endSent)) {
      return;
    }
    int limit = shutDown ? buffers.size() : buffers.size() - 1;
    reap(limit);
    if (failure != null) {
      return;
    }
    if (sends.size() < limit) {
      send();
    } else if (!watching) {
      watching = true;
      var _ = sends.getFirst().transfer.completion().whenComplete((_, _) -> watched());
    }
  }

  private synchronized void watched() {
    watching = false;
    flush();
  }

  private void send() {
    segments.get(current).set(JAVA_BYTE, 0, shutDown ? ByteStream.LAST : ByteStream.MORE);
    try {
      Region message = buffers.get(current).slice(0, ByteStream.HEADER_BYTES + (long) filled);
      sends.add(new Send(endpoint.send(message), filled > 0));
      endSent = shutDown;
      current = (current + 1) % buffers.size();
      filled = 0;
    } catch (PindownException e) {
      ended(ByteStream.reset(e.getMessage()));
    }
  }

  /** Forgets sends that are done until fewer than this are left. Asking for more costs a poll. */
  private void reap(int fewerThan) {
    try {
      while (sends.size() >= fewerThan && sends.getFirst().transfer.isDone()) {
        var _ = sends.getFirst().transfer.bytes();
        sends.removeFirst();
      }
    } catch (PindownException e) {
      fail(ByteStream.reset(e.getMessage()));
    }
  }
}
