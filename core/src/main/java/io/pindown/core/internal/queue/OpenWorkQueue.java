package io.pindown.core.internal.queue;

import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.core.internal.connect.Acceptor;
import io.pindown.core.internal.connect.Waits;
import io.pindown.core.internal.telemetry.Telemetry;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A work queue: a queue whose completions wait until the user polls. */
final class OpenWorkQueue implements WorkQueue, Queue.Owner {
  private final Queue queue;
  private final PolledConnection none;
  private final CompletionBatch batch;
  private final Set<ListenSocket> listeners = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean wokenUp = new AtomicBoolean();

  // Made once, so that a poll allocates nothing.
  private final Supplier<Boolean> arm = this::arm;
  private final Supplier<Boolean> flush = this::flushLocked;

  /** The thread that sleeps in a poll. */
  private volatile @Nullable Thread sleeper;

  /** What {@link #notifyWhenReady} was given, until it has run. */
  private final AtomicReference<@Nullable Runnable> notification = new AtomicReference<>();

  /** Whether a thread is polling. It only catches misuse, so it needs no fence. */
  private boolean polling;

  /** Takes over a new queue, which no other thread knows yet. */
  OpenWorkQueue(Queue queue) {
    this.queue = queue;
    none = PolledConnection.none(queue);
    batch = new CompletionBatch(queue, none);
  }

  @Override
  public Connection newConnection(EndpointOptions options) {
    return newConnection(options, true);
  }

  private PolledConnection newConnection(EndpointOptions options, boolean known) {
    Objects.requireNonNull(options, "options");
    return queue.domain.registrations.create(
        "create a connection",
        () -> queue.newConnection(number -> new PolledConnection(queue, number, options, known)));
  }

  @Override
  public Connection connect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    Objects.requireNonNull(listener, "listener");
    Objects.requireNonNull(timeout, "timeout");
    PolledConnection connection = newConnection(options.endpointOptions(), false);
    connection.handshakes().connect(connection, listener, timeout, options);
    return connection;
  }

  @Override
  public ListenSocket listen(InetSocketAddress address, ListenOptions options) {
    requireOpen("listen");
    Acceptor acceptor =
        new Acceptor(
            queue.domain.handshakes,
            address,
            options,
            () -> newConnection(options.endpointOptions(), false),
            listeners::remove);
    acceptor.start(() -> {
      listeners.add(acceptor);
      requireOpen("listen");
    });
    return acceptor;
  }

  @Override
  public boolean receive(Region local, long offset, long length, long token) {
    return none.receive(local, offset, length, token);
  }

  @Override
  public boolean receiveScattered(List<? extends Region> targets, long token) {
    return none.receiveScattered(targets, token);
  }

  private void requireOpen(String operation) {
    if (queue.isClosed()) {
      throw new PindownException(
          Reason.CLOSED, "Cannot " + operation + ": the queue is closed. Use an open one.");
    }
  }

  @Override
  public void flush() {
    requireOpen("flush");
    var _ = queue.locked(flush);
  }

  private boolean flushLocked() {
    queue.flush();
    return true;
  }

  @Override
  public int poll(Consumer<WorkCompletion> handler, int limit) {
    requirePollable(handler, limit);
    return pollOnce(handler, limit);
  }

  private void requirePollable(Consumer<WorkCompletion> handler, int limit) {
    Objects.requireNonNull(handler, "handler");
    if (limit <= 0) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "The limit of a poll must be positive, but is " + limit + ".");
    }
    requireOpen("poll");
    if (polling) {
      throw new PindownException(
          Reason.INVALID_STATE,
          "Cannot poll: the queue is being polled already, by this handler's caller or another thread.");
    }
  }

  private int pollOnce(Consumer<WorkCompletion> handler, int limit) {
    int count = 0;
    polling = true;
    try {
      queue.poll(limit);
      for (; count < limit && !batch.isEmpty() && !queue.isClosed(); count++) {
        handler.accept(batch.next());
      }
    } finally {
      polling = false;
    }
    // What the handler posted is usually a reply, which should not wait for the next poll.
    if (queue.needsFlush) {
      var _ = queue.locked(flush);
    }
    return count;
  }

  @Override
  public void collect(int limit) {
    if (batch.isEmpty()) {
      batch.collect(limit);
    }
  }

  @Override
  public int poll(Consumer<WorkCompletion> handler, int limit, Duration timeout) {
    requirePollable(handler, limit);
    long nanos = Waits.nanos(timeout);
    int count = pollOnce(handler, limit);
    if (count > 0) {
      return count;
    }
    long start = System.nanoTime();
    while (count == 0 && !queue.isClosed() && !(wokenUp.get() && wokenUp.getAndSet(false))) {
      long waited = System.nanoTime() - start;
      if (waited >= nanos) {
        break;
      }
      if (waited < Waits.SPIN_NANOS) {
        Thread.onSpinWait();
      } else {
        sleep(nanos - waited);
      }
      count = pollOnce(handler, limit);
    }
    return count;
  }

  private void sleep(long nanos) {
    if (Thread.currentThread().isInterrupted()) {
      throw new PindownException(
          Reason.INTERRUPTED, "The thread was interrupted while it waited for a completion.");
    }
    // Set before the last check, so that whoever adds a completion after that check sees it.
    sleeper = Thread.currentThread();
    try {
      // Waiting for the lock may use up an unpark, so the flags are read after it.
      if (queue.locked(arm) && !queue.isClosed() && !wokenUp.get()) {
        LockSupport.parkNanos(this, nanos);
      }
    } finally {
      sleeper = null;
    }
  }

  @Override
  public boolean notifyWhenReady(Runnable wake) {
    notification.set(Objects.requireNonNull(wake, "wake"));
    requireOpen("ask for a notification");
    return queue.locked(arm);
  }

  /** Prepares for a sleep, and returns false if there is something to poll. */
  private boolean arm() {
    queue.flush();
    queue.progress.arm();
    return !queue.hasReady() && batch.isEmpty();
  }

  @Override
  public void wakeUp() {
    wokenUp.set(true);
    completionsArrived();
  }

  @Override
  public boolean hasSleepers() {
    return sleeper != null || notification.get() != null;
  }

  @Override
  public void completionsArrived() {
    LockSupport.unpark(sleeper);
    Runnable wake = notification.getAndSet(null);
    try {
      if (wake != null) {
        wake.run();
      }
    } catch (RuntimeException e) {
      Telemetry.cannot("run the notification of a work queue", queue.device, e);
    }
  }

  @Override
  public void close() {
    queue.close(this::cancelAll);
    listeners.forEach(ListenSocket::close);
    completionsArrived();
  }

  private void cancelAll() {
    for (QueueConnection each : queue.connections.all()) {
      if (each instanceof PolledConnection connection) {
        cancel(connection.sends);
        cancel(connection.receives);
        if (connection.onReported != null) {
          connection.onReported.run();
          connection.onReported = null;
        }
      }
    }
  }

  private void cancel(OperationRing ring) {
    for (Operation operation = ring.peek(); operation != null; operation = ring.peek()) {
      var _ = queue.references.release(operation);
      ring.take(operation);
    }
  }

  @Override
  public String toString() {
    return "WorkQueue[" + queue.device + (queue.isClosed() ? ", closed]" : "]");
  }
}
