package io.pindown.core.internal.queue;

import io.pindown.Capabilities;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import java.lang.System.Logger.Level;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A driver's queue with its connections. Its owner submits operations to them, calls {@link
 * #advance}, and takes what is done from the connections that {@link #peekReady} gives. Unless a
 * method says otherwise, the caller holds the {@linkplain #lock lock}.
 */
public final class QueueEngine extends QueueLock {
  static final Failure ABORTED =
      new Failure(
          Reason.CONNECTION_LOST,
          "it was aborted, as happens when memory is freed under a transfer or the device is lost",
          null);

  private static final Failure DEVICE_LOST =
      new Failure(
          Reason.DEVICE_ERROR,
          "the device was reset or removed. Close it, and open it again",
          null);
  private static final System.Logger LOG = System.getLogger("io.pindown");
  private static final int MAX_CONNECTIONS = (1 << 24) - 1;

  /**
   * Bounds the polling before a broken connection ends, since other peers can keep a queue busy.
   */
  private static final int MAX_DRAINING_POLLS = 1024;

  private static final long CONNECT_NAP_NANOS = 100_000;

  final String device;
  final int maxBuffers;
  final QueueProgress progress;
  final @Nullable SharedReceives shared;
  boolean needsFlush;

  /** Whether a caller has polled since the progress thread's visit. A stale value costs a tick. */
  boolean polled;

  private final DriverQueue driver;
  private final Reports reports = new Reports(this);
  private final boolean inProcess;

  /** By number. Number 0 is never given out. */
  private @Nullable ManagedConnection[] connections = new ManagedConnection[2];

  private int nextNumber = 1;
  private final IntQueue freeNumbers = new IntQueue();

  // The ends of the list of connections that have something for the owner, by number. 0 is none.
  private int firstReady;
  private int lastReady;

  /** The connections with work that waits for the room that a report has just made. */
  private final IntQueue hungry = new IntQueue();

  private boolean[] listedHungry = new boolean[2];
  private @Nullable ManagedConnection firstBroken;

  /** Why the queue as a whole has failed, until its shared receives have been cancelled too. */
  private @Nullable Failure allBroken;

  /** Whether {@link #firstBroken} or {@link #allBroken} is set. */
  private boolean anyBroken;

  private boolean closed;

  /**
   * Creates the driver's queue. Call {@link #start} next.
   *
   * @param device the device's name, for messages
   * @param limits tells the most buffers of a piece, and the longest shared receive
   */
  public QueueEngine(
      String device,
      Capabilities limits,
      int sharedReceiveDepth,
      int maxConnections,
      Function<QueueRequest, DriverQueue> newQueue) {
    this.device = device;
    maxBuffers = limits.maxMessageRegions();
    progress = new QueueProgress(this);
    driver =
        newQueue.apply(new QueueRequest(sharedReceiveDepth, maxConnections, progress::signalled));
    try {
      inProcess = driver.eventSource().isEmpty();
      shared =
          sharedReceiveDepth == 0
              ? null
              : new SharedReceives(this, driver, sharedReceiveDepth, limits.maxMessageLength());
    } catch (Throwable e) {
      driver.close();
      throw e;
    }
  }

  /**
   * Has a progress thread serve the queue until {@link #stop}. The caller does not hold the lock.
   */
  public void start(QueueOwner owner) {
    progress.start(owner, driver.eventSource().orElse(null));
  }

  /** Returns the device's name. It needs no lock. */
  public String device() {
    return device;
  }

  /**
   * Returns whether something was posted since the last flush. Without the lock it is exact only
   * for the thread that posted.
   */
  public boolean needsFlush() {
    return needsFlush;
  }

  /** Lets the lock go for a moment, to wait for a connection that is connecting. */
  public void pause() {
    pause(CONNECT_NAP_NANOS);
  }

  /** Lets the lock go for this long. */
  public void pause(long nanos) {
    unlock();
    try {
      LockSupport.parkNanos(nanos);
    } finally {
      lock();
    }
  }

  /**
   * Returns whether the driver has no event source. The simulator is such a driver: it does work
   * while it is posted, and polling it is cheap and touches no buffer.
   */
  public boolean isInProcess() {
    return inProcess;
  }

  /** Returns the shared receives, or null if each connection has its own. It needs no lock. */
  public @Nullable SharedReceives shared() {
    return shared;
  }

  /** Creates an unconnected connection. */
  public ManagedConnection newConnection(EndpointOptions options) {
    if (closed) {
      throw new PindownException(
          Reason.CLOSED, "Cannot create a connection: the queue is closed. Use an open one.");
    }
    if (freeNumbers.isEmpty()) {
      addNumber();
    }
    int number = freeNumbers.peek();
    DriverConnection made = driver.newConnection(number, options);
    try {
      ManagedConnection connection = new ManagedConnection(this, number, made, options);
      connections[freeNumbers.remove()] = connection;
      if (allBroken != null && shared != null) {
        // The shared receives are about to be cancelled, which needs every connection closed.
        connection.fail(null, allBroken);
      }
      return connection;
    } catch (Throwable e) {
      made.close();
      throw e;
    }
  }

  private void addNumber() {
    if (nextNumber > MAX_CONNECTIONS) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "Cannot create a connection: the queue has %d. Close some.".formatted(MAX_CONNECTIONS));
    }
    if (nextNumber == connections.length) {
      int capacity = 2 * nextNumber;
      freeNumbers.reserve(capacity);
      hungry.reserve(capacity);
      listedHungry = Arrays.copyOf(listedHungry, capacity);
      connections = Arrays.copyOf(connections, capacity);
    }
    freeNumbers.add(nextNumber++);
  }

  /** Returns the connection with this number, or null. */
  public @Nullable ManagedConnection connection(int number) {
    return number >= 0 && number < connections.length ? connections[number] : null;
  }

  /** Returns a number above that of every connection. */
  public int numberLimit() {
    return nextNumber;
  }

  /** Starts what has been posted. */
  public void flush() {
    if (needsFlush && !closed) {
      needsFlush = false;
      try {
        driver.flush();
      } catch (Throwable e) {
        breakAll(Failure.of(e));
      }
    }
    if (anyBroken) {
      endBroken();
    }
  }

  /**
   * Flushes, takes one batch of reports, posts what they have made room for, and ends the
   * connections that have broken. It never throws.
   *
   * @return whether the driver found anything
   */
  public boolean advance() {
    flush();
    boolean found = poll();
    feedHungry();
    flush();
    return found;
  }

  private void feedHungry() {
    while (!hungry.isEmpty()) {
      int number = hungry.remove();
      listedHungry[number] = false;
      ManagedConnection connection = connections[number];
      if (connection != null) {
        connection.feed();
      }
    }
  }

  /**
   * Advances for a caller that will soon do so again, so that the progress thread can keep away.
   */
  public boolean advanceForCaller() {
    polled = true;
    return advance();
  }

  /**
   * Makes sure that the progress thread hears of the next completion, because a caller will sleep.
   */
  public void requestSignal() {
    progress.armAndAdvance();
  }

  /**
   * Has the progress thread visit soon, and tell the owner of what is done. It needs no lock and no
   * memory.
   */
  public void requestVisit() {
    progress.requestVisit();
  }

  /** Breaks every connection, because the device is gone. The caller does not hold the lock. */
  public void deviceLost() {
    lock();
    try {
      breakAll(DEVICE_LOST);
      flush();
    } finally {
      unlock();
    }
    requestVisit();
  }

  private boolean poll() {
    try {
      return !closed && driver.poll(reports);
    } catch (Throwable e) {
      // Reports may have been lost, and work that is never reported is a hang.
      breakAll(Failure.of(e));
      return false;
    }
  }

  /** Polls until the queue is empty. */
  public void drain() {
    int polls = 0;
    while (polls < MAX_DRAINING_POLLS && advance()) {
      polls++;
    }
  }

  /**
   * Takes what the driver has finished, and starts nothing: unflushed work may be on memory that
   * has been freed.
   */
  public void takeReports() {
    int polls = 0;
    while (polls < MAX_DRAINING_POLLS && poll()) {
      polls++;
    }
    if (anyBroken) {
      endBroken();
    }
  }

  boolean arm() {
    try {
      return closed || driver.arm();
    } catch (Throwable e) {
      breakAll(Failure.of(e));
      return true;
    }
  }

  void probeSilentPeers(long now) {
    for (ManagedConnection connection : connections) {
      if (connection != null) {
        connection.probeIfDue(now);
      }
    }
  }

  void reported(ManagedConnection connection) {
    if (!connection.listedReady) {
      appendReady(connection);
    }
    if (connection.hasWaitingWork() && !listedHungry[connection.number]) {
      listedHungry[connection.number] = true;
      hungry.add(connection.number);
    }
  }

  void listBroken(ManagedConnection connection) {
    if (!connection.listedBroken) {
      connection.listedBroken = true;
      connection.nextBroken = firstBroken;
      firstBroken = connection;
      anyBroken = true;
    }
  }

  void breakAll(Failure why) {
    allBroken = why;
    anyBroken = true;
    for (ManagedConnection connection : connections) {
      if (connection != null && !connection.hasEnded()) {
        connection.fail(null, why);
      }
    }
  }

  private void endBroken() {
    // What succeeded before the failure, and the report that tells its true cause, may still be
    // queued.
    int polls = 0;
    while (allBroken == null && polls < MAX_DRAINING_POLLS && poll()) {
      polls++;
    }
    for (ManagedConnection connection = firstBroken; connection != null; connection = firstBroken) {
      firstBroken = connection.nextBroken;
      connection.nextBroken = null;
      connection.listedBroken = false;
      connection.end();
    }
    if (allBroken != null && !isAnyConnecting()) {
      allBroken = null;
      cancelSharedReceives();
    }
    anyBroken = allBroken != null || firstBroken != null;
  }

  /** Returns whether a thread is in the driver's connect for any connection. */
  public boolean isAnyConnecting() {
    for (ManagedConnection connection : connections) {
      if (connection != null && connection.isConnecting()) {
        return true;
      }
    }
    return false;
  }

  /** Aborts every connection and fails the shared receives. No connection is connecting. */
  public void abortAll() {
    for (ManagedConnection connection : connections) {
      if (connection != null) {
        connection.abort();
      }
    }
    cancelSharedReceives();
  }

  private void cancelSharedReceives() {
    if (shared != null && !closed) {
      try {
        driver.cancelSharedReceives();
      } catch (Throwable e) {
        logFailure("Cannot cancel the shared receives of a queue.", e);
      }
      shared.failAll();
    }
  }

  /** Puts a connection at the end of the list of those that have something for the owner. */
  public void listReady(ManagedConnection connection) {
    if (!connection.listedReady && connections[connection.number] == connection) {
      appendReady(connection);
    }
  }

  private void appendReady(ManagedConnection connection) {
    connection.listedReady = true;
    if (firstReady == 0) {
      firstReady = connection.number;
    } else {
      Objects.requireNonNull(connections[lastReady]).nextReady = connection.number;
    }
    lastReady = connection.number;
  }

  /** Returns whether the owner may have something to take. Without the lock it is a hint. */
  public boolean hasReady() {
    return firstReady != 0 || (shared != null && shared.peekFailed() != null);
  }

  /** Returns the first connection that may have something for the owner, or null. */
  public @Nullable ManagedConnection peekReady() {
    return connections[firstReady];
  }

  /** Returns what {@link #peekReady} does if nothing else may have something, or else null. */
  public @Nullable ManagedConnection onlyReady() {
    return firstReady == lastReady && (shared == null || shared.peekFailed() == null)
        ? connections[firstReady]
        : null;
  }

  /** Takes the connection from {@link #peekReady} off the list. */
  public void removeReady(ManagedConnection connection) {
    firstReady = connection.nextReady;
    connection.nextReady = 0;
    connection.listedReady = false;
  }

  /** Frees the number of a connection that is closed, empty and not listed as ready. */
  public void forget(ManagedConnection connection) {
    connections[connection.number] = null;
    freeNumbers.add(connection.number);
  }

  /** Closes and forgets a new connection that its owner could not take over. */
  public void discard(ManagedConnection connection) {
    forget(connection);
    connection.close();
  }

  /**
   * Closes and stops an engine that its owner could not take over. The caller does not hold the
   * lock.
   */
  public void destroy() {
    lock();
    try {
      close();
    } finally {
      unlock();
    }
    stop();
  }

  /** Returns whether {@link #close} has been called. */
  public boolean isClosed() {
    return closed;
  }

  /**
   * Closes the connections and the driver's queue. The owner then takes what is done, and calls
   * {@link #stop}.
   */
  public void close() {
    while (isAnyConnecting()) {
      pause();
    }
    if (closed) {
      return;
    }
    closed = true;
    for (ManagedConnection connection : connections) {
      if (connection != null) {
        connection.close();
      }
    }
    try {
      driver.close();
    } catch (Throwable e) {
      logFailure("Cannot close a queue.", e);
    }
    if (shared != null) {
      shared.failAll();
    }
  }

  /** Lets the progress thread go. The caller does not hold the lock. */
  public void stop() {
    progress.stop();
  }

  /** Logs a failure that no caller can be told of. It never throws. */
  public static void logFailure(String message, Throwable cause) {
    try {
      LOG.log(Level.ERROR, message, cause);
    } catch (Throwable _) {
      // Logging allocates, and the failure may be a full heap.
    }
  }
}
