package io.pindown.driver.efa.internal.srd;

import io.pindown.EndpointOptions;
import io.pindown.driver.tcp.internal.rdmap.StreamGroup;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.EventSource;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import java.util.ArrayDeque;
import java.util.Optional;

/** Some connections of a port. It holds nothing native, so there can be any number of queues. */
final class SrdQueue implements DriverQueue {
  final SrdPort port;
  final StreamGroup group;

  /** The connections with posts since the last flush. The port's lock is not needed for it. */
  final ArrayDeque<SrdConnection> unflushed = new ArrayDeque<>(0);

  /** Requests to use again. The port's lock is not needed for it. */
  final ArrayDeque<Request> spare = new ArrayDeque<>(0);

  private final SrdQueues owner;
  private final Runnable onReady;
  private final ArrayDeque<SrdConnection> ready = new ArrayDeque<>(0);
  private boolean armed;
  private boolean closed;

  SrdQueue(SrdQueues owner, SrdPort port, QueueRequest request) {
    this.owner = owner;
    this.port = port;
    group = new StreamGroup(owner.keys, request.sharedReceiveDepth() > 0);
    onReady = request.onReady();
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    port.lock.lock();
    try {
      return new SrdConnection(this, number, options);
    } finally {
      port.lock.unlock();
    }
  }

  @Override
  public void postSharedReceive(Work work) {
    port.locked(() -> group.postSharedReceive(work));
  }

  @Override
  public void cancelSharedReceives() {
    group.cancelSharedReceives();
  }

  @Override
  public void flush() {
    if (unflushed.isEmpty()) {
      return;
    }
    port.lock.lock();
    try {
      // If a peer has closed, this finds out before a read or write starts.
      var _ = port.poll();
      while (!unflushed.isEmpty()) {
        unflushed.remove().flush();
      }
      port.flush();
    } finally {
      port.lock.unlock();
    }
  }

  @Override
  public boolean poll(CompletionSink sink) {
    flush();
    port.lock.lock();
    try {
      port.progress();
      if (ready.isEmpty()) {
        return false;
      }
      for (int left = ready.size(); left > 0; left--) {
        ready.remove().serve(sink);
      }
      port.flush();
      return true;
    } finally {
      port.lock.unlock();
    }
  }

  /** Has a connection served at the next poll. The caller holds the port's lock. */
  void schedule(SrdConnection connection) {
    ready.add(connection);
    if (disarm()) {
      onReady.run();
    }
  }

  @Override
  public boolean arm() {
    port.locked(() -> {
      port.addSleepers(armed ? 0 : 1);
      armed = true;
    });
    return true;
  }

  private boolean disarm() {
    boolean was = armed;
    if (was) {
      armed = false;
      port.addSleepers(-1);
    }
    return was;
  }

  @Override
  public Optional<EventSource> eventSource() {
    return Optional.of(owner.events);
  }

  @Override
  public void close() {
    if (!closed) {
      port.locked(this::disarm);
      closed = true;
      owner.closed(port);
    }
  }
}
