package io.pindown.core.internal.connect;

import io.pindown.core.internal.call.Housekeeping;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The one thread that reads all control sockets. It runs while there is one. */
final class ControlThread {
  private static final long RETRY_NANOS = 20_000_000;

  /** Guarded by the class's monitor, as is {@link #watched}. */
  private static @Nullable ControlThread running;

  private final Selector selector = Selector.open();
  private final Set<ControlSocket> watched = new HashSet<>();

  /** Sockets to read although the selector has not chosen them. */
  private final Queue<ControlSocket> due = new ConcurrentLinkedQueue<>();

  private ControlThread() throws IOException {
    try {
      Housekeeping.threads("pindown-control").start(this::run);
    } catch (Throwable e) {
      selector.close();
      throw e;
    }
  }

  static synchronized void watch(ControlSocket socket) throws IOException {
    if (running == null) {
      running = new ControlThread();
    }
    running.watched.add(socket);
    try {
      socket.stream.channel.register(running.selector, SelectionKey.OP_READ, socket);
    } catch (ClosedChannelException _) {
      // The read below finds that too.
    }
    readSoon(socket);
  }

  /** Has the socket read once: it may have been closed, or TLS may hold its bytes. */
  static synchronized void readSoon(ControlSocket socket) {
    if (running != null && running.watched.contains(socket)) {
      running.due.add(socket);
      running.selector.wakeup();
    }
  }

  private void run() {
    while (selector.isOpen()) {
      try {
        for (ControlSocket socket = due.peek(); socket != null; socket = due.peek()) {
          read(socket);
          due.remove();
        }
        if (!stopIfIdle()) {
          selector.select(key -> read((ControlSocket) key.attachment()));
        }
      } catch (IOException | RuntimeException | Error _) {
        // As with a full heap. The socket keeps its news, and is still selected or due.
        LockSupport.parkNanos(RETRY_NANOS);
      }
    }
  }

  private void read(ControlSocket socket) {
    if (socket.read()) {
      SelectionKey key = socket.stream.channel.keyFor(selector);
      if (key != null) {
        key.cancel();
      }
      synchronized (ControlThread.class) {
        watched.remove(socket);
      }
    }
  }

  private boolean stopIfIdle() throws IOException {
    synchronized (ControlThread.class) {
      if (!watched.isEmpty()) {
        return false;
      }
      running = null;
    }
    selector.close();
    return true;
  }
}
