package io.pindown.driver.tcp.internal;

import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Tells the core that an armed queue has something to do. A socket that has signalled is muted
 * until the queue is armed again. So it costs the kernel nothing while a caller polls in a loop,
 * and arming costs nothing for the sockets that were quiet. Its monitor is the driver's only one on
 * the data path, and nothing waits under it.
 */
final class QueueSignal {
  private final TcpEvents events;
  private final Runnable onReady;
  private final ArrayDeque<Watch> muted = new ArrayDeque<>(0);
  private final Queue<Runnable> notes = new ConcurrentLinkedQueue<>();
  private volatile boolean armed;

  QueueSignal(TcpEvents events, Runnable onReady) {
    this.events = events;
    this.onReady = onReady;
  }

  /** One socket in the device's selector. */
  final class Watch {
    private final SelectionKey key;
    private int interest = SelectionKey.OP_READ;
    private volatile boolean isMuted;

    Watch(SocketChannel channel) throws IOException {
      key = channel.register(events.selector, 0, this);
      mute();
    }

    /** Sets the events to wait for, from the next {@link #arm} on. */
    void setInterest(int operations) {
      interest = operations;
      signal();
    }

    void signal() {
      mute();
      wake();
    }

    void mute() {
      if (isMuted) {
        return;
      }
      synchronized (muted) {
        if (!isMuted && key.isValid()) {
          muted.add(this);
          isMuted = true;
          key.interestOps(0);
        }
      }
    }

    void close() {
      synchronized (muted) {
        key.cancel();
        if (isMuted) {
          muted.remove(this);
        }
      }
    }
  }

  void arm() {
    armed = true;
    if (!notes.isEmpty()) {
      wake();
    }
    synchronized (muted) {
      if (muted.isEmpty()) {
        return;
      }
      for (Watch watch = muted.poll(); watch != null; watch = muted.poll()) {
        watch.isMuted = false;
        watch.key.interestOps(watch.interest);
      }
    }
    events.changed();
  }

  /** Has a task run by the next call on the queue. Any thread may call it. */
  void leaveNote(Runnable task) {
    notes.add(task);
    wake();
  }

  void runNotes() {
    while (!notes.isEmpty()) {
      notes.remove().run();
    }
  }

  boolean isArmed() {
    return armed;
  }

  /** Has the queue polled soon. If it is not armed, that happens anyway. */
  void wake() {
    if (armed) {
      armed = false;
      onReady.run();
    }
  }
}
