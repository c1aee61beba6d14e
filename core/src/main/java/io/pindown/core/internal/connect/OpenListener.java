package io.pindown.core.internal.connect;

import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Listener;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.socket.PendingPeers.Place;
import io.pindown.spi.connect.KnownPeer;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A listener whose connected endpoints wait for {@link #accept}. */
public final class OpenListener extends Acceptor implements Listener {
  // Guarded by this object's monitor. The endpoints are in the order of their arrival.
  private final Map<Endpoint, Place> arrivals = new LinkedHashMap<>();
  private boolean closed;

  /** Binds the address. Call {@link #start} next. */
  public OpenListener(
      Handshakes handshakes,
      InetSocketAddress address,
      ListenOptions options,
      Supplier<Connectable> newEndpoint,
      Consumer<ListenSocket> onClose) {
    super(handshakes, address, options, newEndpoint, onClose);
  }

  void arrived(Endpoint endpoint, Place place) {
    synchronized (this) {
      if (!closed) {
        arrivals.put(endpoint, place);
        notifyAll();
        return;
      }
    }
    endpoint.close();
  }

  @Override
  public synchronized Endpoint accept(Duration timeout) {
    long deadline = System.nanoTime() + Waits.nanos(timeout);
    while (arrivals.isEmpty()) {
      long left = deadline - System.nanoTime();
      if (closed) {
        throw failure(Reason.CLOSED, "the listener is closed");
      }
      if (left <= 0) {
        throw failure(Reason.TIMEOUT, "no peer connected within " + Waits.millis(timeout) + " ms");
      }
      try {
        TimeUnit.NANOSECONDS.timedWait(this, left);
      } catch (InterruptedException _) {
        Thread.currentThread().interrupt();
        throw failure(Reason.INTERRUPTED, "the thread was interrupted");
      }
    }
    Endpoint first = arrivals.keySet().iterator().next();
    Objects.requireNonNull(arrivals.remove(first)).free();
    return first;
  }

  private PindownException failure(Reason reason, String why) {
    return new PindownException(
        reason, "Cannot accept on %s: %s.".formatted(KnownPeer.format(address()), why));
  }

  @Override
  public void close() {
    List<Endpoint> untaken;
    synchronized (this) {
      closed = true;
      untaken = List.copyOf(arrivals.keySet());
      arrivals.clear();
      notifyAll();
    }
    super.close();
    untaken.forEach(Endpoint::close);
  }
}
