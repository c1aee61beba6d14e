package io.pindown.driver.libfabric.internal;

import io.pindown.EndpointOptions;
import io.pindown.ffi.internal.fabric.FiCompletionQueue;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.EventSource;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue and its connections. What they learn is kept until the next {@link #poll}, so
 * that a deregistration on another thread can make progress too.
 */
final class FabricQueue implements DriverQueue, FiCompletionQueue.Handler {
  /** It is fair, or a thread that polls in a loop could keep a deregistration out. */
  final ReentrantLock lock = new ReentrantLock(true);

  final Transport transport;
  final Operations spare = new Operations();
  final @Nullable Operations sharedReceives;

  /** A work queue's owner usually replies to a message at once, and then polls again. */
  final boolean delaysAcknowledgements;

  private final FabricDomain domain;
  private final FabricEvents.Watch watch;
  private final long tickNanos;

  private @Nullable FabricConnection[] connections = new FabricConnection[1];
  private int lastGeneration;

  /** The connections that have something to send or to post. */
  private final ArrayDeque<FabricConnection> scheduled = new ArrayDeque<>();

  /** Those that have something to report. */
  private final ArrayDeque<FabricConnection> reporting = new ArrayDeque<>();

  /** Those that have a message for which there is no shared receive. */
  private final ArrayDeque<FabricConnection> starving = new ArrayDeque<>();

  private long lastTick = System.nanoTime();
  private boolean closed;

  FabricQueue(FabricDomain domain, Transport transport, QueueRequest request) {
    this.domain = domain;
    this.transport = transport;
    sharedReceives = request.sharedReceiveDepth() > 0 ? new Operations() : null;
    delaysAcknowledgements = request.maxConnections() > 1;
    tickNanos = domain.settings().tick().toNanos();
    watch = domain.events().watch(transport.waitableQueues(), request.onReady());
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    lock.lock();
    try {
      if (number >= connections.length) {
        connections = Arrays.copyOf(connections, 2 * number);
      }
      // The generation tells a closed connection's completions from those of the next in its place.
      long context = (long) ++lastGeneration << 32 | (long) number << 1;
      FabricConnection connection = new FabricConnection(this, domain, number, context);
      connections[number] = connection;
      return connection;
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void postSharedReceive(Work work) {
    lock.lock();
    try {
      Objects.requireNonNull(sharedReceives).addLast(copy(work));
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void cancelSharedReceives() {
    lock.lock();
    try {
      if (sharedReceives != null) {
        sharedReceives.clear();
      }
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void flush() {
    lock.lock();
    try {
      advanceScheduled(false);
      // A send may have completed already, or need the provider to wait for room in its socket.
      if (hasWork() || (watch.isArmed() && !watch.arm(domain.fabric()))) {
        watch.wakeUpIfArmed();
      }
    } finally {
      lock.unlock();
    }
  }

  @Override
  public boolean poll(CompletionSink sink) {
    lock.lock();
    try {
      watch.polled();
      boolean found = progress();
      for (FabricConnection each = reporting.poll(); each != null; each = reporting.poll()) {
        each.reporting = false;
        each.report(sink);
        found = true;
      }
      if (found) {
        // The provider may now hold data in a buffer, for which no descriptor will signal.
        watch.wakeUpIfArmed();
      }
      return found;
    } finally {
      lock.unlock();
    }
  }

  @Override
  public boolean arm() {
    lock.lock();
    try {
      advanceScheduled(true);
      // What is still scheduled, the provider has asked us to post again later.
      if (!transport.signals() || !scheduled.isEmpty()) {
        return false;
      }
      if (!watch.arm(domain.fabric()) || hasWork()) {
        watch.wakeUp();
      }
      return true;
    } finally {
      lock.unlock();
    }
  }

  @Override
  public Optional<EventSource> eventSource() {
    return Optional.of(domain.events());
  }

  /** Makes progress for a deregistration. What it finds is reported by the next poll. */
  void assist() {
    lock.lock();
    try {
      if (!closed && progress()) {
        watch.wakeUpIfArmed();
      }
    } finally {
      lock.unlock();
    }
  }

  /** Ends each connection for which the provider has a piece of the region. */
  void abandon(FabricRegion region) {
    lock.lock();
    try {
      for (FabricConnection connection : connections) {
        if (connection != null) {
          connection.abandon(region);
        }
      }
      if (hasWork()) {
        watch.wakeUpIfArmed();
      }
    } finally {
      lock.unlock();
    }
  }

  private boolean progress() {
    advanceScheduled(true);
    boolean found = transport.completions().read(this);
    if (found) {
      watch.startTicking();
    }
    long now = System.nanoTime();
    // The event source ticks at the same rate, and none of its ticks should come just too early.
    boolean tickDue = now - lastTick >= tickNanos / 2;
    found |= transport.progress(!found, watch.takeEventSignal() || tickDue);
    if (tickDue) {
      // A pause of our own is not held against the peers.
      tick(Math.min(now - lastTick, 2 * tickNanos));
      lastTick = now;
    }
    return found;
  }

  private void tick(long elapsedNanos) {
    boolean waiting = false;
    for (FabricConnection connection : connections) {
      waiting |= connection != null && connection.tick(elapsedNanos);
    }
    if (!waiting) {
      watch.stopTicking();
    }
  }

  private void advanceScheduled(boolean acknowledge) {
    while (!starving.isEmpty() && hasSharedReceive()) {
      FabricConnection connection = starving.remove();
      connection.starving = false;
      connection.advance(false);
    }
    // A connection may schedule itself again.
    for (int count = scheduled.size(); count > 0; count--) {
      FabricConnection connection = scheduled.remove();
      connection.scheduled = false;
      connection.advance(acknowledge);
    }
  }

  private boolean hasSharedReceive() {
    return sharedReceives != null && sharedReceives.size() > 0;
  }

  /** Returns whether a poll has something to do that no descriptor will signal. */
  private boolean hasWork() {
    return !reporting.isEmpty()
        || !scheduled.isEmpty()
        || (!starving.isEmpty() && hasSharedReceive())
        || transport.hasWork();
  }

  @Override
  public void completed(long context, long length) {
    FabricConnection connection = owner(context);
    if (connection != null) {
      connection.completed((context & Link.RECEIVE) != 0, length);
    }
  }

  @Override
  public void failed(long context, int error) {
    FabricConnection connection = owner(context);
    if (connection != null) {
      connection.failed((context & Link.RECEIVE) != 0, error);
    }
  }

  private @Nullable FabricConnection owner(long context) {
    int number = (int) context >>> 1;
    FabricConnection connection = number < connections.length ? connections[number] : null;
    return connection != null && connection.context == (context & ~Link.RECEIVE)
        ? connection
        : null;
  }

  Operation copy(Work work) {
    Operation operation = spare.poll();
    if (operation == null) {
      operation = new Operation();
    }
    operation.copy(work, domain.keys());
    return operation;
  }

  void schedule(FabricConnection connection) {
    if (!connection.scheduled) {
      connection.scheduled = true;
      scheduled.add(connection);
      watch.startTicking();
    }
  }

  void report(FabricConnection connection) {
    if (!connection.reporting) {
      connection.reporting = true;
      reporting.add(connection);
    }
  }

  void starve(FabricConnection connection) {
    if (!connection.starving) {
      connection.starving = true;
      starving.add(connection);
    }
  }

  /** Has the queue polled soon, if it is waiting to be told. */
  void wakeUp() {
    watch.wakeUpIfArmed();
  }

  void remove(FabricConnection connection) {
    connections[connection.number] = null;
    scheduled.remove(connection);
    reporting.remove(connection);
    starving.remove(connection);
    if (hasWork()) {
      watch.wakeUpIfArmed();
    }
  }

  @Override
  public void close() {
    lock.lock();
    try {
      if (!closed) {
        closed = true;
        domain.remove(this);
        watch.close();
        transport.close();
      }
    } finally {
      lock.unlock();
    }
  }
}
