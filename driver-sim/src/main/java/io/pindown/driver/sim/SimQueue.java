package io.pindown.driver.sim;

import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import java.util.ArrayDeque;
import java.util.Deque;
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

  final SimDomain domain;

  /** What the next flush starts. Only the core's calls, which never overlap, use it. */
  final Deque<Runnable> unflushed = new ArrayDeque<>(2);

  private final Runnable onReady;
  private final Queue<Entry> reports = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean armed = new AtomicBoolean();

  /** The receives of all connections, or null if each has its own. */
  private @Nullable ReceiveQueue shared;

  SimQueue(SimDomain domain, QueueRequest request) {
    this.domain = domain;
    onReady = request.onReady();
    shared = request.sharedReceiveDepth() > 0 ? new ReceiveQueue() : null;
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    domain.device.requireActivePort();
    return new SimConnection(this, number, options, shared != null ? shared : new ReceiveQueue());
  }

  @Override
  public void postSharedReceive(Work work) {
    postReceive(Objects.requireNonNull(shared), work);
  }

  void postReceive(ReceiveQueue receives, Work work) {
    // At the front, so that senders which already wait come before new ones.
    unflushed.addFirst(receives::resumeSenders);
    receives.add(PostedWork.copyOf(work));
  }

  @Override
  public void cancelSharedReceives() {
    shared = shared == null ? null : new ReceiveQueue();
  }

  @Override
  public void flush() {
    while (!unflushed.isEmpty()) {
      unflushed.remove().run();
    }
  }

  @Override
  public boolean poll(CompletionSink sink) {
    int count = 0;
    for (Entry report; count < POLL_BATCH && (report = reports.poll()) != null; count++) {
      if (!report.connection.closed) {
        report.delivery.accept(sink);
      } else if (report.receive != null && report.connection.receives.equals(shared)) {
        // The connection's number may be another's by now, but the queue must get its receive back.
        String why = "the connection that took it was closed";
        sink.failed(report.receive.id(), CompletionSink.NO_CONNECTION, Reason.CONNECTION_LOST, why);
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
  }

  /** Queues a report. The caller holds {@link Fabric#LOCK}, which keeps reports in order. */
  void report(SimConnection on, @Nullable PostedWork receive, Consumer<CompletionSink> delivery) {
    reports.add(new Entry(on, receive, delivery));
    if (armed.get() && armed.getAndSet(false)) {
      onReady.run();
    }
  }
}
