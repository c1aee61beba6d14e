package io.pindown.driver.sim.internal;

import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A simulated completion queue. Work starts at {@link #flush}, and no call looks at a connection
 * that has nothing to do, so the cost of an operation does not depend on their number.
 */
final class SimQueue implements DriverQueue {
  private static final int POLL_BATCH = 64;

  /** An entry of the completion queue, with the receive that it ends, if any. */
  private record Entry(
      SimConnection connection, @Nullable PostedWork receive, Consumer<CompletionSink> delivery) {}

  private final SimDevice device;
  private final int domain;
  private final Runnable onReady;
  private final Queue<Entry> reports = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean armed = new AtomicBoolean();

  /** The receives of all connections, or null if each has its own. */
  private @Nullable ReceiveQueue shared;

  // What has been posted to since the last flush. Only the core's calls, which never overlap, use
  // these two.
  private final Queue<SimConnection> unflushedSends = new ArrayDeque<>(2);
  private final Queue<ReceiveQueue> unflushedReceives = new ArrayDeque<>(2);

  SimQueue(SimDevice device, int domain, QueueRequest request) {
    this.device = device;
    this.domain = domain;
    onReady = request.onReady();
    shared = request.sharedReceiveDepth() > 0 ? new ReceiveQueue() : null;
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    device.requireActivePort();
    ReceiveQueue receives = shared != null ? shared : new ReceiveQueue();
    return new SimConnection(this, device, domain, number, options, receives);
  }

  @Override
  public void postSharedReceive(Work work) {
    postReceive(Objects.requireNonNull(shared), work);
  }

  @Override
  public void cancelSharedReceives() {
    if (shared != null) {
      synchronized (Fabric.LOCK) {
        shared.cancel();
        reports.clear();
      }
      shared = new ReceiveQueue();
    }
  }

  @Override
  public void flush() {
    for (ReceiveQueue receives; (receives = unflushedReceives.poll()) != null; ) {
      receives.resumeSenders();
    }
    for (SimConnection sender; (sender = unflushedSends.poll()) != null; ) {
      sender.startSendQueue();
    }
  }

  @Override
  public boolean poll(CompletionSink sink) {
    int count = 0;
    for (Entry report; count < POLL_BATCH && (report = reports.poll()) != null; count++) {
      if (!report.connection().isClosed()) {
        report.delivery().accept(sink);
      } else if (shared != null && report.receive() != null) {
        // The connection's number may be another's by now, but the queue must get its receive back.
        sink.failed(
            report.receive().id(),
            CompletionSink.NO_CONNECTION,
            Reason.CONNECTION_LOST,
            "the connection that took it was closed");
      }
    }
    return count > 0;
  }

  @Override
  public boolean arm() {
    armed.set(true);
    return true;
  }

  @Override
  public void close() {
    armed.set(false);
    cancelSharedReceives();
  }

  void postReceive(ReceiveQueue receives, Work work) {
    PostedWork receive = PostedWork.copyOf(work);
    unflushedReceives.add(receives);
    receives.add(receive);
  }

  void startAtFlush(SimConnection sender) {
    unflushedSends.add(sender);
  }

  /** Queues a report. The caller holds {@link Fabric#LOCK}, which keeps reports in order. */
  void report(
      SimConnection connection, @Nullable PostedWork receive, Consumer<CompletionSink> delivery) {
    reports.add(new Entry(connection, receive, delivery));
    if (armed.get() && armed.getAndSet(false)) {
      onReady.run();
    }
  }
}
