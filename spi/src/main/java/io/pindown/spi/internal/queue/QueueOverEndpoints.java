package io.pindown.spi.internal.queue;

import io.pindown.Capabilities;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.Completion;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverDomain;
import io.pindown.spi.DriverEndpoint;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Sizes;
import io.pindown.spi.Work;
import io.pindown.spi.WorkRequest;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A {@link DriverQueue} made of {@link DriverEndpoint}s, for a driver that has no queues. Such a
 * driver splits, orders and probes by itself, and completes work on threads of its own.
 */
public final class QueueOverEndpoints implements DriverQueue {
  /**
   * How long a lost connection waits for the rest of its completions. The driver may fail the
   * victims of a failure before the work that caused it, and only that work tells the cause.
   */
  private static final long CAUSE_WAIT_NANOS = 100_000_000;

  private final DriverDomain domain;
  private final Runnable onReady;
  private final long maxMessageLength;

  /** The completions that have come, linked through themselves, newest first. */
  private final AtomicReference<@Nullable Posted> completed = new AtomicReference<>();

  private final Queue<Posted> heldBack = new ArrayDeque<>();
  private final AtomicBoolean armed = new AtomicBoolean();

  /** Creates a queue whose connections are endpoints of this domain. */
  public QueueOverEndpoints(DriverDomain domain, Capabilities capabilities, QueueRequest request) {
    this.domain = domain;
    this.onReady = request.onReady();
    this.maxMessageLength = capabilities.maxMessageLength();
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    Link link = new Link(number, options);
    link.endpoint = domain.newEndpoint(options);
    return link;
  }

  @Override
  public void flush() {}

  @Override
  public boolean poll(CompletionSink sink) {
    Posted oldest = null;
    for (Posted work = completed.get() == null ? null : completed.getAndSet(null); work != null; ) {
      Posted next = work.next;
      work.next = oldest;
      oldest = work;
      work = next;
    }
    for (Posted work = oldest; work != null; work = work.next) {
      work.link.unfinished--;
      if (work.failure != null && work.failure.reason() == Reason.CONNECTION_LOST) {
        work.heldUntil = System.nanoTime() + CAUSE_WAIT_NANOS;
        heldBack.add(work);
      } else {
        work.report(sink);
      }
    }
    for (int left = heldBack.size(); left > 0; left--) {
      Posted work = heldBack.remove();
      if (work.link.closed
          || work.link.unfinished == 0
          || System.nanoTime() - work.heldUntil >= 0) {
        work.report(sink);
      } else {
        heldBack.add(work);
      }
    }
    return oldest != null;
  }

  @Override
  public boolean arm() {
    armed.set(true);
    return heldBack.isEmpty();
  }

  @Override
  public void close() {}

  private final class Link implements DriverConnection {
    final int number;
    final ConnectionLimits limits;
    @Nullable DriverEndpoint endpoint;
    int unfinished;
    boolean closed;

    Link(int number, EndpointOptions options) {
      this.number = number;
      limits =
          new ConnectionLimits(
              options.sendQueueDepth(),
              options.receiveQueueDepth(),
              Long.MAX_VALUE,
              Ordering.FULL,
              Duration.ZERO,
              Duration.ZERO);
    }

    private DriverEndpoint endpoint() {
      return Objects.requireNonNull(endpoint, "the driver gave no endpoint");
    }

    @Override
    public EndpointAddress address() {
      return endpoint().address();
    }

    @Override
    public void connect(EndpointAddress peer) {
      endpoint().connect(peer);
    }

    @Override
    public ConnectionLimits limits() {
      return limits;
    }

    @Override
    public void post(Work work) {
      if (work.opcode() == Work.Opcode.PROBE) {
        // The driver watches its peer by itself.
        new Posted(this, work.id(), false).succeeded(0);
        unfinished++;
        return;
      }
      boolean receive = work.opcode() == Work.Opcode.RECEIVE;
      WorkRequest request =
          new WorkRequest(
              WorkRequest.Operation.valueOf(work.opcode().name()),
              work.address(0),
              receive ? Math.min(work.length(), maxMessageLength) : work.length(),
              work.key(0),
              work.remoteAddress(),
              work.remoteKey());
      try {
        endpoint().post(request, new Posted(this, work.id(), receive));
      } catch (PindownException e) {
        throw e;
      } catch (RuntimeException e) {
        // An endpoint that throws has posted nothing.
        Failure why = Failure.of(e);
        throw why.toException(
            "Cannot %s %s: %s."
                .formatted(Operation.verb(work.opcode()), Sizes.format(work.length()), why.why()));
      }
      unfinished++;
    }

    @Override
    public void close() {
      closed = true;
      try {
        if (unfinished > 0) {
          endpoint().abort();
        }
      } finally {
        endpoint().close();
      }
    }
  }

  /** Work that the driver has. Its first completion counts. */
  private final class Posted implements Completion {
    final Link link;
    final long id;
    final boolean receive;
    @Nullable Posted next;
    @Nullable PindownException failure;
    long bytes;
    long heldUntil;
    private boolean ended;

    Posted(Link link, long id, boolean receive) {
      this.link = link;
      this.id = id;
      this.receive = receive;
    }

    @Override
    public void succeeded(long bytes) {
      end(bytes, null);
    }

    @Override
    public void failed(PindownException failure) {
      end(0, failure);
    }

    private void end(long bytes, @Nullable PindownException failure) {
      synchronized (this) {
        if (ended) {
          return;
        }
        ended = true;
      }
      this.bytes = bytes;
      this.failure = failure;
      do {
        next = completed.get();
      } while (!completed.compareAndSet(next, this));
      if (armed.getAndSet(false)) {
        onReady.run();
      }
    }

    void report(CompletionSink sink) {
      if (link.closed) {
        return;
      }
      if (failure != null) {
        sink.failed(id, link.number, failure.reason(), Failure.withoutStop(failure.getMessage()));
      } else if (receive) {
        sink.received(id, link.number, bytes, false, 0);
      } else {
        sink.succeeded(id);
      }
    }
  }
}
