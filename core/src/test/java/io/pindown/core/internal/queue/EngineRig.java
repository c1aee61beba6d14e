package io.pindown.core.internal.queue;

import io.pindown.Capabilities;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/**
 * A driver's queue with one connection, which records what is posted and reports what a test tells
 * it to.
 */
final class EngineRig implements DriverQueue, DriverConnection, QueueOwner, AutoCloseable {
  record Piece(
      long id,
      Opcode opcode,
      long address,
      long length,
      long remoteAddress,
      int buffers,
      boolean fenced,
      boolean hasImmediate) {}

  final List<Piece> posted = new CopyOnWriteArrayList<>();
  final AtomicInteger polls = new AtomicInteger();
  final Semaphore arrivals = new Semaphore(0);
  final QueueEngine engine;
  final ManagedConnection connection;
  volatile boolean connectionClosed;
  volatile Runnable onArrival = () -> {};

  private final Queue<Consumer<CompletionSink>> reports = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean armed = new AtomicBoolean();
  private final ConnectionLimits limits;
  private Runnable onReady;

  EngineRig(int depth, long maxLength, Ordering ordering) {
    this(new ConnectionLimits(depth, depth, maxLength, ordering, Duration.ZERO, Duration.ZERO));
  }

  EngineRig(ConnectionLimits limits) {
    this.limits = limits;
    engine =
        new QueueEngine(
            "dev0",
            Capabilities.builder().maxMessageRegions(2).build(),
            0,
            1,
            request -> {
              onReady = request.onReady();
              return this;
            });
    connection = engine.newConnection(EndpointOptions.defaults());
    connection.runStep(driver -> driver.connect(address()), true);
  }

  /** Submits an operation whose buffers lie 1,000 bytes apart, for remote address 5,000. */
  void submit(Opcode opcode, long token, boolean immediate, long... lengths) {
    engine.lock();
    try {
      Operation operation = connection.prepare(opcode);
      operation.reserveBuffers(lengths.length);
      for (int index = 0; index < lengths.length; index++) {
        operation.addBuffer(1000L * index, lengths[index], 7, false, 0);
      }
      operation.setRemote(5000, 9);
      operation.token = token;
      if (immediate) {
        operation.setImmediate(42);
      }
      connection.submit(operation);
    } finally {
      engine.unlock();
    }
  }

  void report(Consumer<CompletionSink> report) {
    reports.add(report);
    if (armed.getAndSet(false)) {
      onReady.run();
    }
  }

  /** Returns the token of each operation that is done, or the message of its failure. */
  List<Object> takeDone() {
    List<Object> done = new ArrayList<>();
    engine.lock();
    try {
      engine.drain();
      for (Operation operation = connection.peek();
          operation != null;
          operation = connection.peek()) {
        done.add(
            operation.failed() ? connection.failureOf(operation).getMessage() : operation.token);
        connection.take(operation);
      }
      if (engine.peekReady() != null) {
        engine.removeReady(connection);
      }
    } finally {
      engine.unlock();
    }
    return done;
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    return this;
  }

  @Override
  public void flush() {}

  @Override
  public boolean poll(CompletionSink sink) {
    polls.incrementAndGet();
    Consumer<CompletionSink> report = reports.poll();
    if (report != null) {
      report.accept(sink);
    }
    return report != null;
  }

  @Override
  public boolean arm() {
    armed.set(true);
    return true;
  }

  @Override
  public EndpointAddress address() {
    return EndpointAddress.ofPayload(new byte[] {1});
  }

  @Override
  public void connect(EndpointAddress peer) {}

  @Override
  public ConnectionLimits limits() {
    return limits;
  }

  @Override
  public void post(Work work) {
    long address = work.buffers() == 0 ? 0 : work.address(0);
    posted.add(
        new Piece(
            work.id(),
            work.opcode(),
            address,
            work.length(),
            work.remoteAddress(),
            work.buffers(),
            work.fenced(),
            work.hasImmediate()));
  }

  @Override
  public void close() {
    connectionClosed = true;
  }

  @Override
  public boolean needsSignal() {
    return false;
  }

  @Override
  public void completionsArrived() {
    onArrival.run();
    arrivals.release();
  }
}
