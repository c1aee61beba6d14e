package io.pindown.core.internal.queue;

import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.connect.Acceptor;
import io.pindown.core.internal.connect.Addresses;
import io.pindown.core.internal.connect.Waits;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** A listener whose connected endpoints wait for {@link #accept}. */
final class OpenListener implements Listener, QueueDomain.Part {
  /** An endpoint, and what frees its place at the acceptor. */
  private record Arrival(OpenEndpoint endpoint, Runnable onTaken) {}

  final Acceptor<OpenEndpoint> acceptor;

  private final QueueDomain domain;

  // Guarded by this object's monitor.
  private final Queue<Arrival> arrivals = new ArrayDeque<>();
  private boolean closed;

  OpenListener(
      QueueDomain domain,
      String device,
      InetSocketAddress address,
      ListenOptions options,
      Supplier<OpenEndpoint> newEndpoint) {
    this.domain = domain;
    acceptor = new Acceptor<>(device, address, options, newEndpoint, this::arrived, _ -> {});
  }

  private void arrived(OpenEndpoint endpoint, Runnable onTaken) {
    synchronized (this) {
      if (!closed) {
        arrivals.add(new Arrival(endpoint, onTaken));
        notifyAll();
        return;
      }
    }
    endpoint.close();
  }

  @Override
  public InetSocketAddress address() {
    return acceptor.address();
  }

  @Override
  public Endpoint accept(Duration timeout) {
    long deadline = System.nanoTime() + Waits.nanos(timeout);
    Arrival arrival;
    synchronized (this) {
      while (arrivals.isEmpty()) {
        long left = deadline - System.nanoTime();
        if (closed) {
          throw failure(Reason.CLOSED, "the listener is closed");
        }
        if (left <= 0) {
          throw failure(
              Reason.TIMEOUT, "no peer connected within " + Waits.millis(timeout) + " ms");
        }
        try {
          TimeUnit.NANOSECONDS.timedWait(this, left);
        } catch (InterruptedException e) {
          Thread.currentThread().interrupt();
          throw failure(Reason.INTERRUPTED, "the thread was interrupted");
        }
      }
      arrival = arrivals.remove();
    }
    arrival.onTaken().run();
    return arrival.endpoint();
  }

  private PindownException failure(Reason reason, String why) {
    return new PindownException(
        reason, "Cannot accept on %s: %s.".formatted(Addresses.format(address()), why));
  }

  @Override
  public void close() {
    List<Arrival> untaken;
    synchronized (this) {
      closed = true;
      untaken = List.copyOf(arrivals);
      arrivals.clear();
      notifyAll();
    }
    acceptor.close();
    untaken.forEach(arrival -> arrival.endpoint().close());
    domain.forget(this);
  }

  @Override
  public String toString() {
    return "Listener[" + Addresses.format(address()) + "]";
  }
}
