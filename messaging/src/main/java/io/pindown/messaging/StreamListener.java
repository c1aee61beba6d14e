package io.pindown.messaging;

import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.ListenSocket;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.messaging.internal.ByteStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;

/**
 * Takes in clients of {@link RdmaChannels#connect}. Any thread may accept or close. As with a
 * socket, the first clients that wait can write and close before they are accepted.
 */
public final class StreamListener implements ListenSocket {
  /** How many waiting clients have their buffers already. */
  private static final int BACKLOG = 4;

  private final Domain domain;
  private final Listener listener;
  private final ArrayDeque<ByteStream> backlog = new ArrayDeque<>();
  private boolean closed;

  StreamListener(Domain domain, Listener listener) {
    this.domain = domain;
    this.listener = listener;
    Thread.startVirtualThread(this::fillBacklog);
  }

  @Override
  public InetSocketAddress address() {
    return listener.address();
  }

  /**
   * Returns the next client's channel. The caller closes it, before the domain.
   *
   * @throws SocketTimeoutException if the time runs out
   */
  public StreamChannel accept(Duration timeout) throws IOException {
    long deadline = Loop.deadline(timeout);
    synchronized (backlog) {
      try {
        while (backlog.isEmpty()) {
          if (closed) {
            throw new ClosedChannelException();
          }
          long left = deadline - System.nanoTime();
          if (left <= 0) {
            throw new SocketTimeoutException(
                "No client came to %s within %d ms.".formatted(address(), timeout.toMillis()));
          }
          TimeUnit.NANOSECONDS.timedWait(backlog, left);
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException("The wait for a client was interrupted.");
      }
      backlog.notifyAll();
      return new StreamChannel(backlog.removeFirst());
    }
  }

  private void fillBacklog() {
    try {
      while (true) {
        add(listener.accept(ByteStream.FOREVER));
      }
    } catch (PindownException | InterruptedException e) {
      Loop.LOG.log(System.Logger.Level.DEBUG, "A listener has ended.", e);
    } finally {
      close();
    }
  }

  /** Gives a client its buffers, and waits until there is room for another. */
  private void add(Endpoint endpoint) throws InterruptedException {
    synchronized (backlog) {
      if (closed) {
        endpoint.close();
        return;
      }
      try {
        backlog.add(new ByteStream(domain, endpoint));
        backlog.notifyAll();
      } catch (PindownException e) {
        if (e.reason() != Reason.CLOSED) {
          Loop.LOG.log(System.Logger.Level.WARNING, "A client is dropped. " + e.getMessage());
        }
      }
      while (backlog.size() == BACKLOG) {
        backlog.wait();
      }
    }
  }

  @Override
  public void close() {
    listener.close();
    synchronized (backlog) {
      closed = true;
      backlog.forEach(ByteStream::abort);
      backlog.clear();
      backlog.notifyAll();
    }
  }
}
