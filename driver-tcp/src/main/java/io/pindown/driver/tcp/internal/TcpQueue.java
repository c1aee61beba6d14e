package io.pindown.driver.tcp.internal;

import io.pindown.EndpointOptions;
import io.pindown.driver.tcp.internal.mpa.StagingBuffers;
import io.pindown.driver.tcp.internal.rdmap.StreamGroup;
import io.pindown.ffi.internal.socket.ByteStream;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.EventSource;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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

  // A connection puts itself on each of these lists at most once, and may be closed meanwhile.

  /** Those that have something to send, or to do that no socket will signal. */
  final ArrayDeque<TcpConnection> scheduled = new ArrayDeque<>(0);

  final ArrayDeque<TcpConnection> reporting = new ArrayDeque<>(0);

  /** Those whose peer owes them something. */
  private final ArrayDeque<TcpConnection> ticking = new ArrayDeque<>(0);

  /** A work queue's owner usually replies to a message at once, and then polls again. */
  private final boolean delaysAcknowledgements;

  /** The sockets, until there is a selector. */
  private final List<TcpSocket> few = new ArrayList<>(0);

  private final Consumer<SelectionKey> onSelected = this::serveSelected;
  private @Nullable Selector selector;
  private boolean hasClosedSockets;
  private boolean awaitsTick;
  private boolean found;
  private int pollsSinceArmed;

  TcpQueue(TcpDevice device, KeyTable keys, QueueRequest request) {
    this.device = device;
    group = new StreamGroup(keys, request.sharedReceiveDepth() > 0);
    signal = new QueueSignal(device.events, request.onReady());
    delaysAcknowledgements = request.maxConnections() > 1;
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    return new TcpConnection(this, number);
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
    advanceScheduled(!delaysAcknowledgements);
    wakeIfBusy();
  }

  @Override
  public boolean poll(CompletionSink sink) {
    found = false;
    pollsSinceArmed += pollsSinceArmed < SPINNING_POLLS ? 1 : 0;
    advanceScheduled(true);
    if (selector == null) {
      // Backwards, since a socket that fails leaves the list.
      for (int i = few.size() - 1; i >= 0; i--) {
        serve(few.get(i));
      }
    } else {
      hasClosedSockets = false;
      TcpEvents.select(selector, onSelected, 0);
    }
    while (!reporting.isEmpty()) {
      found = true;
      reporting.remove().report(sink);
    }
    if (found || hasWork()) {
      signal.wake();
    }
    return found;
  }

  private void serveSelected(SelectionKey key) {
    serve((TcpSocket) key.attachment());
  }

  private void serve(TcpSocket socket) {
    boolean arrived = socket.receive();
    if (arrived && pollsSinceArmed == SPINNING_POLLS && !signal.isArmed()) {
      // Nobody needs a signal while the callers poll in a loop.
      socket.watch.mute();
    }
    if (arrived || socket.blocked) {
      socket.connection.advance(!delaysAcknowledgements);
    }
    found |= arrived;
  }

  private void advanceScheduled(boolean acknowledge) {
    signal.runNotes();
    // A connection may schedule itself again.
    for (int count = scheduled.size(); count > 0; count--) {
      TcpConnection connection = scheduled.remove();
      connection.scheduled = false;
      connection.advance(acknowledge);
    }
  }

  /** Has the connection's {@code tick} called once. */
  void tickSoon(TcpConnection connection) {
    if (!awaitsTick) {
      device.events.atNextTick(() -> signal.leaveNote(this::tick));
      awaitsTick = true;
    }
    ticking.add(connection);
  }

  private void tick() {
    awaitsTick = false;
    for (int count = ticking.size(); count > 0; count--) {
      ticking.remove().tick();
    }
  }

  @Override
  public boolean arm() {
    pollsSinceArmed = 0;
    advanceScheduled(true);
    staging.release();
    signal.arm();
    wakeIfBusy();
    return true;
  }

  void wakeIfBusy() {
    if (hasWork()) {
      signal.wake();
    }
  }

  private boolean hasWork() {
    return !scheduled.isEmpty() || !reporting.isEmpty() || hasClosedSockets;
  }

  @Override
  public Optional<EventSource> eventSource() {
    return Optional.of(device.events);
  }

  /** Has polls read a new socket, through a selector if the time for one has come. */
  void add(TcpSocket socket) throws IOException {
    few.add(socket);
    if (selector == null && few.size() > MAX_WITHOUT_SELECTOR) {
      selector = Selector.open();
    }
    while (selector != null && !few.isEmpty()) {
      few.removeLast().register(selector);
    }
  }

  /** Forgets a socket that has been closed. */
  void remove(TcpSocket socket) {
    few.remove(socket);
    hasClosedSockets = selector != null;
    device.events.socketClosed();
  }

  @Override
  public void close() {
    staging.release();
    ByteStream.closeQuietly(selector);
  }
}
