package io.pindown.core;

import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** A driver's queue that records what is posted, and reports what a test tells it to. */
final class ScriptedQueue implements DriverQueue {
  static final ConnectionLimits ROOMY =
      new ConnectionLimits(128, 128, 1 << 30, Ordering.FULL, Duration.ZERO, Duration.ZERO);

  /** One call of {@code post}. The address is that of the first buffer. */
  record Piece(
      int connection,
      long id,
      Opcode opcode,
      long address,
      long length,
      long remoteAddress,
      int buffers,
      boolean fenced,
      boolean hasImmediate) {}

  final List<Piece> posted = new CopyOnWriteArrayList<>();

  /** The calls that end something, such as "close connection 1". */
  final List<String> calls = new CopyOnWriteArrayList<>();

  final AtomicInteger polls = new AtomicInteger();
  volatile Runnable beforeCreate = () -> {};
  volatile Runnable beforePost = () -> {};
  volatile Runnable beforePoll = () -> {};

  /** Runs before a connection is closed. */
  volatile Runnable beforeClose = () -> {};

  volatile boolean takesProbes = true;

  private final Queue<Consumer<CompletionSink>> reports = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean armed = new AtomicBoolean();
  private final Runnable onReady;
  private final ConnectionLimits limits;

  ScriptedQueue(QueueRequest request, ConnectionLimits limits) {
    this.onReady = request.onReady();
    this.limits = limits;
  }

  /** Has the next poll make a report. */
  void report(Consumer<CompletionSink> report) {
    reports.add(report);
    if (armed.getAndSet(false)) {
      onReady.run();
    }
  }

  boolean hasReports() {
    return !reports.isEmpty();
  }

  void succeed(int index) {
    Piece piece = posted.get(index);
    report(sink -> sink.succeeded(piece.id));
  }

  void receive(int index, long bytes) {
    Piece piece = posted.get(index);
    report(sink -> sink.received(piece.id, piece.connection, bytes, false, 0));
  }

  void fail(int index, Reason reason, String why) {
    Piece piece = posted.get(index);
    report(sink -> sink.failed(piece.id, piece.connection, reason, why));
  }

  private void record(int connection, Work work) {
    beforePost.run();
    posted.add(
        new Piece(
            connection,
            work.id(),
            work.opcode(),
            work.buffers() == 0 ? 0 : work.address(0),
            work.length(),
            work.remoteAddress(),
            work.buffers(),
            work.fenced(),
            work.hasImmediate()));
  }

  @Override
  public DriverConnection newConnection(int number, EndpointOptions options) {
    beforeCreate.run();
    return new ScriptedConnection(number);
  }

  @Override
  public void postSharedReceive(Work work) {
    record(CompletionSink.NO_CONNECTION, work);
  }

  @Override
  public void cancelSharedReceives() {
    calls.add("cancel shared receives");
  }

  @Override
  public void flush() {}

  @Override
  public boolean poll(CompletionSink sink) {
    polls.incrementAndGet();
    beforePoll.run();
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
  public void close() {
    calls.add("close queue");
  }

  private final class ScriptedConnection implements DriverConnection {
    private final int number;

    ScriptedConnection(int number) {
      this.number = number;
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
    public boolean takesProbes() {
      return takesProbes;
    }

    @Override
    public void post(Work work) {
      record(number, work);
    }

    @Override
    public void goodbye(boolean dropped) {
      calls.add(dropped ? "goodbye, with work dropped" : "goodbye");
    }

    @Override
    public void close() {
      beforeClose.run();
      calls.add("close connection " + number);
    }
  }
}
