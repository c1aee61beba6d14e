package io.pindown.driver.tcp.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.EventSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Waits for the sockets of all of a device's queues. It also wakes, at each tick, the queues that
 * are waiting for a peer, so that they can notice its silence. While none is, there are no ticks.
 */
final class TcpEvents implements EventSource, AutoCloseable {
  private final Selector selector;
  private final Set<QueueSignal> ticking = ConcurrentHashMap.newKeySet();
  private final long tickMillis;

  /** Held while a thread is in the selector. */
  private final ReentrantLock selecting = new ReentrantLock();

  private volatile boolean hasClosedSockets;
  private volatile boolean sleepsInTicks;
  private long lastTick = System.nanoTime();

  TcpEvents(Duration tick) {
    tickMillis = tick.toMillis();
    try {
      selector = Selector.open();
    } catch (IOException e) {
      throw new PindownException(
          Reason.UNAVAILABLE,
          "Cannot open fabric:tcp: %s. It needs two descriptors (see ulimit -n)."
              .formatted(e.getMessage()),
          e);
    }
  }

  SelectionKey register(SocketChannel channel, QueueSignal.Watch watch) throws IOException {
    return channel.register(selector, 0, watch);
  }

  @Override
  public void await(int timeoutMillis) {
    long millis = timeoutMillis < 0 ? Long.MAX_VALUE : timeoutMillis;
    selecting.lock();
    try {
      // Cleared first, so that a queue that starts to tick is either seen here or wakes us.
      sleepsInTicks = false;
      sleepsInTicks = !ticking.isEmpty();
      select(sleepsInTicks ? Math.min(millis, tickMillis) : millis);
    } finally {
      selecting.unlock();
    }
    releaseClosedSockets();
    long now = System.nanoTime();
    if (now - lastTick >= tickMillis * 1_000_000 / 2) {
      lastTick = now;
      ticking.forEach(QueueSignal::tick);
    }
  }

  private void select(long millis) {
    try {
      var _ =
          millis == 0
              ? selector.selectNow(TcpEvents::signal)
              : selector.select(TcpEvents::signal, millis == Long.MAX_VALUE ? 0 : millis);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void signal(SelectionKey key) {
    ((QueueSignal.Watch) key.attachment()).signal();
  }

  /** Makes a thread that is asleep in the selector start anew, with what has changed. */
  void changed() {
    if (selecting.isLocked()) {
      selector.wakeup();
    }
  }

  /** The JDK frees the descriptor of a closed socket only when its selectors next select. */
  void socketClosed() {
    hasClosedSockets = true;
    releaseClosedSockets();
  }

  private void releaseClosedSockets() {
    while (hasClosedSockets) {
      if (!selecting.tryLock()) {
        // The holder comes here next.
        selector.wakeup();
        return;
      }
      try {
        hasClosedSockets = false;
        select(0);
      } finally {
        selecting.unlock();
      }
      // That may have used up a wake-up that was meant for the next await.
      selector.wakeup();
    }
  }

  void startTicking(QueueSignal signal) {
    ticking.add(signal);
    if (!sleepsInTicks) {
      changed();
    }
  }

  void stopTicking(QueueSignal signal) {
    ticking.remove(signal);
  }

  @Override
  public void wakeUp() {
    selector.wakeup();
  }

  @Override
  public void close() {
    try {
      selector.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
