package io.pindown.core.internal.queue;

import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.core.internal.connect.Acceptor;
import io.pindown.core.internal.connect.Waits;
import io.pindown.core.internal.queue.OpenConnection.Stage;
import io.pindown.spi.Work.Opcode;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A work queue: an engine whose completions wait until the user polls. */
public final class OpenWorkQueue implements WorkQueue, QueueOwner, QueueDomain.Part {
  private static final long RELEASE_NAP_NANOS = 100_000;

  private final QueueDomain domain;
  private final QueueEngine engine;
  private final Submitter submitter;
  private final CompletionBatch batch = new CompletionBatch();
  private final CompletionCollector collector;
  private final Set<ListenSocket> listeners = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean wokenUp = new AtomicBoolean();

  /** Whether a thread is handing out the batch. It only catches misuse, so it needs no fence. */
  private boolean polling;

  private volatile @Nullable Thread sleeper;
  private final AtomicReference<@Nullable Runnable> wake = new AtomicReference<>();
  private volatile boolean closed;

  /** Takes over a new engine. */
  public OpenWorkQueue(QueueDomain domain, QueueEngine engine) {
    this.domain = domain;
    this.engine = engine;
    submitter = new Submitter(engine, this, domain.registrations(), false);
    collector = new CompletionCollector(engine, submitter.holds(), batch);
  }

  @Override
  public Connection newConnection(EndpointOptions options) {
    return newConnection(options, Stage.KNOWN);
  }

  private OpenConnection newConnection(EndpointOptions options, Stage stage) {
    Objects.requireNonNull(options, "options");
    return domain.create(
        "create a connection",
        () -> {
          engine.lock();
          try {
            return wrap(engine.newConnection(options), stage);
          } finally {
            engine.unlock();
          }
        });
  }

  private OpenConnection wrap(ManagedConnection managed, Stage stage) {
    try {
      OpenConnection connection =
          new OpenConnection(this, submitter, managed, domain, engine, stage);
      managed.attachment = connection;
      return connection;
    } catch (Throwable e) {
      engine.discard(managed);
      throw e;
    }
  }

  @Override
  public Connection connect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    OpenConnection connection = newConnection(options.endpointOptions(), Stage.HIDDEN);
    domain.handshakes().connect(connection.link, listener, timeout, options);
    return connection;
  }

  @Override
  public ListenSocket listen(InetSocketAddress address, ListenOptions options) {
    requireOpen("listen");
    Acceptor acceptor =
        new Acceptor(
            domain.handshakes(),
            address,
            options,
            () -> newConnection(options.endpointOptions(), Stage.HIDDEN),
            null,
            listeners::remove);
    acceptor.start(() -> {
      listeners.add(acceptor);
      requireOpen("listen");
    });
    return acceptor;
  }

  void reveal(OpenConnection connection, Stage stage, @Nullable Runnable onArrival) {
    engine.lock();
    try {
      connection.stage = stage;
      connection.onArrival = onArrival;
      engine.listReady(connection.managed);
    } finally {
      engine.unlock();
    }
    completionsArrived();
  }

  @Override
  public boolean receive(Region local, long offset, long length, long token) {
    return submitter.submit(
        null, Opcode.RECEIVE, local, offset, length, 0, 0, Submitter.NO_IMMEDIATE, 0, token, null);
  }

  @Override
  public boolean receiveScattered(List<? extends Region> targets, long token) {
    return submitter.submitList(
        null,
        Opcode.RECEIVE,
        targets,
        Submitter.lengthOf(targets),
        0,
        0,
        Submitter.NO_IMMEDIATE,
        token,
        null);
  }

  @Override
  public void flush() {
    requireOpen("flush");
    flushQuietly();
  }

  private void flushQuietly() {
    engine.lock();
    try {
      engine.flush();
    } finally {
      engine.unlock();
    }
  }

  @Override
  public int poll(Consumer<WorkCompletion> handler, int limit) {
    requirePollable(handler, limit);
    return pollOnce(handler, limit);
  }

  private void requirePollable(Consumer<WorkCompletion> handler, int limit) {
    Objects.requireNonNull(handler, "handler");
    if (limit <= 0) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "The limit of a poll must be positive, but is " + limit + ".");
    }
    requireOpen("poll");
  }

  private void requireOpen(String operation) {
    if (closed) {
      throw new PindownException(
          Reason.CLOSED, "Cannot " + operation + ": the queue is closed. Use an open one.");
    }
  }

  private int pollOnce(Consumer<WorkCompletion> handler, int limit) {
    // In locals, since the compiler would load the fields again after each use of the lock.
    QueueEngine engine = this.engine;
    CompletionBatch batch = this.batch;
    if (!startPolling(engine)) {
      return 0;
    }
    int count = 0;
    try {
      try {
        if (batch.isEmpty()) {
          collector.collect(limit);
        }
      } finally {
        engine.unlock();
        batch.releaseRegions();
      }
      // The first comes before the loop, whose set-up costs more than a lone completion does.
      if (handleNext(batch, handler)) {
        count = 1;
        while (count < limit && handleNext(batch, handler)) {
          count++;
        }
      }
    } finally {
      polling = false;
    }
    // What the handler posted is usually a reply, which should not wait for the next poll.
    if (engine.needsFlush()) {
      flushQuietly();
    }
    return count;
  }

  private boolean handleNext(CompletionBatch batch, Consumer<WorkCompletion> handler) {
    if (batch.isEmpty() || closed) {
      return false;
    }
    handler.accept(batch.next());
    return true;
  }

  /**
   * Advances the engine. If there may be something to hand out, it returns true and keeps the lock.
   */
  private boolean startPolling(QueueEngine engine) {
    boolean found = false;
    engine.lock();
    try {
      if (polling) {
        throw new PindownException(
            Reason.INVALID_STATE,
            "Cannot poll: the queue is being polled already, by this handler's caller or another thread.");
      }
      engine.advanceForCaller();
      found = !engine.isClosed() && (engine.hasReady() || !batch.isEmpty());
      polling = found;
      return found;
    } finally {
      if (!found) {
        engine.unlock();
      }
    }
  }

  @Override
  public int poll(Consumer<WorkCompletion> handler, int limit, Duration timeout) {
    requirePollable(handler, limit);
    long nanos = Waits.nanos(timeout);
    int count = pollOnce(handler, limit);
    if (count > 0) {
      return count;
    }
    long start = System.nanoTime();
    while (count == 0 && !closed && !(wokenUp.get() && wokenUp.getAndSet(false))) {
      long waited = System.nanoTime() - start;
      if (waited >= nanos) {
        break;
      }
      if (waited < Waits.SPIN_NANOS) {
        Thread.onSpinWait();
      } else {
        sleep(nanos - waited);
      }
      count = pollOnce(handler, limit);
    }
    return count;
  }

  private void sleep(long nanos) {
    if (Thread.currentThread().isInterrupted()) {
      throw new PindownException(
          Reason.INTERRUPTED, "The thread was interrupted while it waited for a completion.");
    }
    // Set before the last look, so that whoever adds a completion after that look sees it.
    sleeper = Thread.currentThread();
    try {
      boolean ready;
      engine.lock();
      try {
        engine.requestSignal();
        ready = engine.hasReady();
      } finally {
        engine.unlock();
      }
      // Waiting for the lock may have used up an unpark, so the flags are read after it.
      if (!ready && !closed && !wokenUp.get()) {
        LockSupport.parkNanos(this, nanos);
      }
    } finally {
      sleeper = null;
    }
  }

  @Override
  public void wakeUp() {
    wokenUp.set(true);
    completionsArrived();
  }

  @Override
  public boolean needsSignal() {
    return sleeper != null || wake.get() != null;
  }

  @Override
  public void completionsArrived() {
    LockSupport.unpark(sleeper);
    Runnable asked = wake.getAndSet(null);
    if (asked != null) {
      asked.run();
    }
  }

  @Override
  public boolean notifyWhenReady(Runnable action) {
    requireOpen("ask for a notification");
    wake.set(Objects.requireNonNull(action, "wake"));
    engine.lock();
    try {
      engine.flush();
      engine.requestSignal();
      return !engine.hasReady() && batch.isEmpty();
    } finally {
      engine.unlock();
    }
  }

  void closeAfterSends(OpenConnection connection, Duration timeout) {
    Thread.ofPlatform()
        .daemon()
        .start(() -> {
          var _ = connection.link.awaitSends(timeout);
          close(connection);
        });
  }

  void close(OpenConnection connection) {
    engine.lock();
    try {
      while (connection.managed.isConnecting()) {
        engine.pause();
      }
      if (!connection.managed.isClosed()) {
        // Work that the device has finished counts as done, not as cut off by the close.
        engine.takeReports();
        connection.managed.close();
      }
    } finally {
      engine.unlock();
    }
    completionsArrived();
  }

  @Override
  public synchronized void close() {
    closed = true;
    completionsArrived();
    engine.lock();
    try {
      engine.close();
      collector.discardAll();
    } finally {
      engine.unlock();
    }
    engine.stop();
    submitter.close();
    while (batch.isReleasing()) {
      LockSupport.parkNanos(RELEASE_NAP_NANOS);
    }
    listeners.forEach(ListenSocket::close);
    domain.forget(this);
  }

  @Override
  public String toString() {
    return "WorkQueue[" + engine.device() + (closed ? ", closed]" : "]");
  }
}
