package io.pindown.driver.tcp.internal;

import io.pindown.EndpointOptions;
import io.pindown.driver.tcp.internal.mpa.StagingBuffers;
import io.pindown.driver.tcp.internal.rdmap.StreamGroup;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.EventSource;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A queue and its connections. A poll simply reads the sockets while there are very few, and asks a
 * selector of the queue's own once there are more.
 */
final class TcpQueue implements DriverQueue {
  private static final int MAX_WITHOUT_SELECTOR = 2;

  /** After so many polls without sleep, the callers are taken to be polling in a loop. */
  private static final int SPINNING_POLLS = 256;

  final TcpDevice device;
  final StreamGroup group;
  final StagingBuffers staging = new StagingBuffers();
  final QueueSignal signal;

  /** A work queue's owner usually replies to a message at once, and then polls again. */
  private final boolean delaysAcknowledgements;

  private final long tickNanos;
  private final Consumer<SelectionKey> onSelected = this::serveSelected;

  /** All connections. Each knows its place. */
  private final List<TcpConnection> connections = new ArrayList<>();

  /** Those whose handshake has ended, on another thread. */
  private final Queue<TcpConnection> handedOver = new ConcurrentLinkedQueue<>();

  /** Those that have something to send, or to do that no socket will signal. */
  private final ArrayDeque<TcpConnection> scheduled = new ArrayDeque<>(0);

  private final ArrayDeque<TcpConnection> reporting = new ArrayDeque<>(0);

  private @Nullable Selector selector;
  private boolean hasClosedSockets;
  private boolean found;
  private int pollsSinceArmed;
  private boolean ticking;
  private long lastTick;

  TcpQueue(TcpDevice device, KeyTable keys, QueueRequest request) {
    this.device = device;
    group = new StreamGroup(keys, request.sharedReceiveDepth() > 0);
    signal = new QueueSignal(device.events, request.onReady());
    delaysAcknowledgements = request.maxConnections() > 1;
    tickNanos = device.settings.tick().toNanos();
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    TcpConnection connection = new TcpConnection(this, number);
    connection.place = connections.size();
    connections.add(connection);
    return connection;
  }

  @Override
  public void postSharedReceive(Work work) {
    group.postSharedReceive(work);
  }

  @Override
  public void cancelSharedReceives() {
    group.cancelSharedReceives();
  }

  @Override
  public void flush() {
    advanceScheduled(false);
    if (signal.isArmed() && hasWork()) {
      signal.wake();
    }
  }

  @Override
  public boolean poll(CompletionSink sink) {
    found = false;
    pollsSinceArmed += pollsSinceArmed < SPINNING_POLLS ? 1 : 0;
    advanceScheduled(true);
    if (selector == null) {
      for (int i = 0; i < connections.size(); i++) {
        serve(connections.get(i));
      }
    } else {
      select(selector);
    }
    if (signal.takeTick()) {
      tick();
    }
    while (!reporting.isEmpty()) {
      found = true;
      reporting.remove().report(sink);
    }
    if (signal.isArmed() && (found || hasWork())) {
      signal.wake();
    }
    return found;
  }

  private void select(Selector sockets) {
    hasClosedSockets = false;
    try {
      sockets.selectNow(onSelected);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void serveSelected(SelectionKey key) {
    serve((TcpConnection) key.attachment());
  }

  private void serve(TcpConnection connection) {
    found |= connection.serve(!delaysAcknowledgements, pollsSinceArmed == SPINNING_POLLS);
  }

  private void advanceScheduled(boolean acknowledge) {
    while (!handedOver.isEmpty()) {
      handedOver.remove().adopt();
    }
    // A connection may schedule itself again.
    for (int count = scheduled.size(); count > 0; count--) {
      TcpConnection connection = scheduled.remove();
      connection.scheduled = false;
      connection.advance(acknowledge || !delaysAcknowledgements);
    }
  }

  private void tick() {
    long now = System.nanoTime();
    // A pause of our own is not held against the peers.
    long elapsed = Math.min(now - lastTick, 2 * tickNanos);
    lastTick = now;
    boolean waiting = false;
    for (int i = 0; i < connections.size(); i++) {
      waiting |= connections.get(i).tick(elapsed);
    }
    if (!waiting) {
      ticking = false;
      device.events.stopTicking(signal);
    }
  }

  @Override
  public boolean arm() {
    pollsSinceArmed = 0;
    advanceScheduled(true);
    staging.release();
    signal.arm();
    if (hasWork()) {
      signal.wake();
    }
    return true;
  }

  private boolean hasWork() {
    return !scheduled.isEmpty()
        || !reporting.isEmpty()
        || !handedOver.isEmpty()
        || hasClosedSockets;
  }

  @Override
  public Optional<EventSource> eventSource() {
    return Optional.of(device.events);
  }

  /** Has the next poll adopt a connection's socket. Any thread may call it. */
  void handOver(TcpConnection connection) {
    handedOver.add(connection);
    signal.wake();
  }

  /** Puts a connection's new socket in the selector, which it opens if the time has come. */
  void watch(TcpConnection connection) throws IOException {
    if (selector != null) {
      connection.register(selector);
    } else if (connections.size() > MAX_WITHOUT_SELECTOR) {
      Selector opened = Selector.open();
      selector = opened;
      for (TcpConnection each : connections) {
        each.register(opened);
      }
    }
  }

  void schedule(TcpConnection connection) {
    if (!connection.scheduled) {
      scheduled.add(connection);
      connection.scheduled = true;
    }
  }

  void report(TcpConnection connection) {
    if (!connection.reporting) {
      reporting.add(connection);
      connection.reporting = true;
    }
  }

  void startTicking() {
    if (!ticking) {
      device.events.startTicking(signal);
      lastTick = System.nanoTime();
      ticking = true;
    }
  }

  void socketClosed() {
    hasClosedSockets = selector != null;
    device.events.socketClosed();
  }

  /** Forgets a closed connection, which ignores what it is still listed for. */
  void remove(TcpConnection connection) {
    if (connection.place >= 0) {
      TcpConnection last = connections.getLast();
      connections.set(connection.place, last);
      last.place = connection.place;
      connection.place = -1;
      connections.removeLast();
    }
    if (hasWork()) {
      signal.wake();
    }
  }

  @Override
  public void close() {
    device.events.stopTicking(signal);
    staging.release();
    if (selector != null) {
      try {
        selector.close();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
