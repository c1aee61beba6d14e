package io.pindown.driver.efa.internal.srd;

import io.pindown.EndpointOptions;
import io.pindown.driver.tcp.internal.rdmap.Keys;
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

  /** The connections with posts to the protocol since the last flush. */
  final ArrayDeque<SrdConnection> unflushed = new ArrayDeque<>(0);

  // The reads and writes since the last flush, and requests to use again. No other queue touches
  // them.
  final ArrayDeque<Request> gathered = new ArrayDeque<>(0);
  final ArrayDeque<Request> spare = new ArrayDeque<>(0);

  // What the next poll has to do: reads and writes to report, and connections to serve.
  private final ArrayDeque<Request> finished = new ArrayDeque<>(0);
  private final ArrayDeque<SrdConnection> scheduled = new ArrayDeque<>(0);

  private final Runnable onReady;
  private boolean armed;
  private boolean closed;

  /** Takes over one reference to the port. */
  SrdQueue(SrdPort port, Keys keys, QueueRequest request) {
    this.port = port;
    group = new StreamGroup(keys, request.sharedReceiveDepth() > 0);
    onReady = request.onReady();
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    synchronized (port) {
      return new SrdConnection(this, number, options);
    }
  }

  @Override
  public void postSharedReceive(Work work) {
    synchronized (port) {
      group.postSharedReceive(work);
    }
  }

  @Override
  public void cancelSharedReceives() {
    group.cancelSharedReceives();
  }

  @Override
  public void flush() {
    synchronized (port) {
      for (Request request; (request = gathered.poll()) != null; ) {
        request.link.transfer(request);
      }
      while (!unflushed.isEmpty()) {
        unflushed.remove().flush();
      }
      port.pollAndFlush();
    }
  }

  @Override
  public boolean poll(CompletionSink sink) {
    synchronized (port) {
      port.progress();
      boolean found = !finished.isEmpty();
      for (Request request; (request = finished.poll()) != null; ) {
        request.link.owner.finish(request, sink);
      }
      if (scheduled.isEmpty()) {
        return found;
      }
      for (int left = scheduled.size(); left > 0; left--) {
        scheduled.remove().serve(sink);
      }
      port.flush();
      return true;
    }
  }

  void finished(Request request) {
    finished.add(request);
    signal();
  }

  void schedule(SrdConnection connection) {
    scheduled.add(connection);
    signal();
  }

  private void signal() {
    if (armed) {
      setArmed(false);
      onReady.run();
    }
  }

  @Override
  public boolean arm() {
    setArmed(true);
    return true;
  }

  private void setArmed(boolean wanted) {
    synchronized (port) {
      port.addSleepers((wanted ? 1 : 0) - (armed ? 1 : 0));
      armed = wanted;
    }
  }

  @Override
  public Optional<EventSource> eventSource() {
    return Optional.of(port.device);
  }

  @Override
  public void close() {
    if (!closed) {
      setArmed(false);
      closed = true;
      port.release();
    }
  }
}
