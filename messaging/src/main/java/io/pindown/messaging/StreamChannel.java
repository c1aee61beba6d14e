package io.pindown.messaging;

import io.pindown.Peer;
import io.pindown.Transfer;
import io.pindown.messaging.internal.ByteStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.ByteChannel;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.InterruptibleChannel;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A blocking stream of bytes each way; see {@link RdmaChannels}. One thread may read while another
 * writes. As with a socket's channel, an interrupt closes it.
 */
public final class StreamChannel implements ByteChannel, InterruptibleChannel {
  private static final long SPIN_NANOS = 300_000;

  private final ByteStream stream;
  private final ReentrantLock writing = new ReentrantLock();
  private final AtomicBoolean closed = new AtomicBoolean();
  private volatile boolean midWrite;

  /** Only a hint, so the reader and the writer share it without a lock. */
  private boolean lastWaitWasBrief;

  StreamChannel(ByteStream stream) {
    this.stream = stream;
  }

  /** Returns who is at the other end. */
  public Peer peer() {
    return stream.peer();
  }

  /**
   * Waits for at least one byte. It returns -1 only after all that the peer wrote before it closed
   * or shut down its output. If the stream ends in any other way, it throws.
   */
  @Override
  public int read(ByteBuffer target) throws IOException {
    requireOpen();
    if (target.isReadOnly()) {
      throw new IllegalArgumentException("Cannot read into a read-only buffer.");
    }
    int count;
    while ((count = stream.inbound.read(target)) == 0 && target.hasRemaining()) {
      await(stream.inbound.awaited());
    }
    return count;
  }

  /** Writes all of the buffer, and waits while the peer is behind with reading. */
  @Override
  public int write(ByteBuffer source) throws IOException {
    writing.lock();
    try {
      midWrite = true;
      requireOpen();
      int count = stream.outbound.write(source);
      while (source.hasRemaining()) {
        await(stream.outbound.awaited());
        count += stream.outbound.write(source);
      }
      return count;
    } finally {
      midWrite = false;
      writing.unlock();
    }
  }

  /** Ends the outgoing stream after what has been written. Reading goes on. */
  public void shutdownOutput() throws IOException {
    writing.lock();
    try {
      requireOpen();
      stream.outbound.close();
    } finally {
      writing.unlock();
    }
  }

  @Override
  public boolean isOpen() {
    return !closed.get();
  }

  /**
   * Ends the stream, and waits up to 30 seconds until the peer's buffers hold all of it. If another
   * thread is in the middle of a write, it breaks the stream at once instead.
   *
   * @throws IOException if written bytes have not arrived, unless the peer had closed its end
   */
  @Override
  public void close() throws IOException {
    if (closed.getAndSet(true)) {
      return;
    }
    if (midWrite) {
      stream.abort();
    } else {
      stream.close(ByteStream.LINGER);
    }
  }

  /** While bytes flow it polls for longer than a transfer does, since a sleep stalls both ends. */
  private void await(@Nullable Transfer transfer) throws IOException {
    long end = System.nanoTime() + SPIN_NANOS;
    while (lastWaitWasBrief
        && transfer != null
        && !transfer.isDone()
        && System.nanoTime() - end < 0) {
      Thread.onSpinWait();
    }
    ByteStream.await(transfer, ByteStream.FOREVER);
    lastWaitWasBrief = System.nanoTime() - end < 0;
    requireStillOpen();
  }

  private void requireOpen() throws IOException {
    if (!isOpen()) {
      throw new ClosedChannelException();
    }
    requireStillOpen();
  }

  private void requireStillOpen() throws IOException {
    if (Thread.currentThread().isInterrupted()) {
      if (!closed.getAndSet(true)) {
        stream.abort();
      }
      throw new ClosedByInterruptException();
    }
    if (!isOpen()) {
      throw new AsynchronousCloseException();
    }
  }
}
