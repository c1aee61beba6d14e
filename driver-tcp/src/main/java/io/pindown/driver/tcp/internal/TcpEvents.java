package io.pindown.driver.tcp.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.socket.ByteStream;
import io.pindown.spi.EventSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * Waits for the sockets of all of a device's queues. It also gives a tick to the queues that are
 * waiting for a peer, so that they can notice its silence. While none is, there are no ticks.
 */
final class TcpEvents implements EventSource, AutoCloseable {
  /** The least time between two ticks. */
  final int tickMillis;

  final Selector selector;

  private final Queue<Runnable> ticking = new ConcurrentLinkedQueue<>();

  /** Held while a thread is in the selector. */
  private final ReentrantLock selecting = new ReentrantLock();

  private volatile boolean hasClosedSockets;
  private long lastTick = System.nanoTime();

  TcpEvents(int tickMillis) {
    this.tickMillis = tickMillis;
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

  @Override
  public void await(int timeoutMillis) {
    long millis = timeoutMillis < 0 ? Long.MAX_VALUE : timeoutMillis;
    selecting.lock();
    try {
      select(
          selector, TcpEvents::signal, ticking.isEmpty() ? millis : Math.min(millis, untilTick()));
    } finally {
      selecting.unlock();
    }
    releaseClosedSockets();
    if (untilTick() <= 0) {
      lastTick = System.nanoTime();
      for (int count = ticking.size(); count > 0; count--) {
        ticking.remove().run();
      }
    }
  }

  private long untilTick() {
    return tickMillis - (System.nanoTime() - lastTick) / 1_000_000;
  }

  /** Passes on the sockets that are ready, and waits at most so long for one. */
  static void select(Selector sockets, Consumer<SelectionKey> action, long millis) {
    try {
      var _ = millis <= 0 ? sockets.selectNow(action) : sockets.select(action, millis);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void signal(SelectionKey key) {
    ((QueueSignal.Watch) key.attachment()).signal();
  }

  /** Has a task that does not wait run at the next tick. */
  void atNextTick(Runnable task) {
    ticking.add(task);
    changed();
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
        select(selector, TcpEvents::signal, 0);
      } finally {
        selecting.unlock();
      }
      // That may have used up a wake-up that was meant for the next await.
      selector.wakeup();
    }
  }

  @Override
  public void wakeUp() {
    selector.wakeup();
  }

  @Override
  public void close() {
    ByteStream.closeQuietly(selector);
  }
}
