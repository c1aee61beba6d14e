package io.pindown.core.internal.connect;

import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.connect.KnownPeer;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A listener whose connected endpoints wait for {@link #accept}. */
public final class OpenListener implements Listener {
  /** An endpoint, and what frees its place at the acceptor. */
  private record Untaken(Endpoint endpoint, Runnable onTaken) {}

  private final Acceptor acceptor;
  private final Consumer<Listener> onClose;

  // Guarded by this object's monitor.
  private final Queue<Untaken> arrivals = new ArrayDeque<>();
  private boolean closed;

  /** Binds the address. Call {@link #start} next. */
  public OpenListener(
      Handshakes handshakes,
      InetSocketAddress address,
      ListenOptions options,
      Supplier<Connectable> newEndpoint,
      Consumer<Listener> onClose) {
    this.onClose = onClose;
    acceptor = new Acceptor(handshakes, address, options, newEndpoint, this::arrived, _ -> {});
  }

  /** Starts, as {@link Acceptor#start} does. */
  public void start(Runnable register) {
    acceptor.start(register);
  }

  private void arrived(Endpoint endpoint, Runnable onTaken) {
    synchronized (this) {
      if (!closed) {
        arrivals.add(new Untaken(endpoint, onTaken));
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
    Untaken arrival;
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
        reason, "Cannot accept on %s: %s.".formatted(KnownPeer.format(address()), why));
  }

  @Override
  public void close() {
    List<Untaken> untaken;
    synchronized (this) {
      closed = true;
      untaken = List.copyOf(arrivals);
      arrivals.clear();
      notifyAll();
    }
    acceptor.close();
    untaken.forEach(arrival -> arrival.endpoint().close());
    onClose.accept(this);
  }

  @Override
  public String toString() {
    return "Listener[" + KnownPeer.format(address()) + "]";
  }
}
