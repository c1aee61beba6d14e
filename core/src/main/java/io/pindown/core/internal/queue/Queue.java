package io.pindown.core.internal.queue;

import io.pindown.Capabilities;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.region.Registration;
import io.pindown.core.internal.telemetry.Telemetry;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.QueueRequest;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A driver's queue with its connections: the engine under an endpoint or a work queue. Unless a
 * method says otherwise, the caller holds the lock.
 */
final class Queue extends QueueLock {
  /** The endpoint or work queue that hands the completions to the user. */
  interface Owner {
    /** Takes at most this many completions from the ready connections, under the lock. */
    void collect(int limit);

    /**
     * Returns whether somebody sleeps until a completion comes. If not, a queue that its callers
     * keep polling is not armed, which saves an interrupt and a wake-up for each completion.
     */
    boolean hasSleepers();

    /** Tells it that there is something to collect. No lock is held, and it must not wait. */
    void completionsArrived();

    /** Closes the queue. If an Error cuts that short, the next call finishes it. */
    void close();
  }

  /** Bounds the polling before a connection ends, since other peers can keep a queue busy. */
  private static final int MAX_DRAINING_POLLS = 1024;

  final DataPath domain;
  final String device;
  final Capabilities capabilities;
  final RegionReferences references;
  final QueueProgress progress = new QueueProgress(this);
  final @Nullable SharedReceives shared;

  // Lists of the connections that need something done, so that no operation looks at an idle one.
  // A list may name a number that is free again, which is harmless.

  /** Those that may have a completion to hand out. */
  final ConnectionList ready = new ConnectionList();

  /** Those that waited for a report that has now come: to post more work, or to end. */
  private final ConnectionList unblocked = new ConnectionList();

  /** Those that have broken and not yet ended. */
  private final ConnectionList broken = new ConnectionList();

  final ConnectionTable connections = new ConnectionTable(ready, unblocked, broken);

  /** Whether a connection may be unblocked or broken: the one check of the hot path. */
  private boolean unsettled;

  /** Whether something was posted since the last flush. */
  boolean needsFlush;

  /** Whether a caller has polled since the progress thread's visit. A stale value costs a tick. */
  boolean polled;

  final DriverQueue driver;
  private final Reports reports = new Reports(this);

  @SuppressWarnings("NullAway.Init") // by start
  Owner owner;

  /** Why every connection has broken, until the shared receives have been cancelled too. */
  private @Nullable Failure allBroken;

  private volatile boolean closed;
  private boolean driverClosed;

  /** Creates the driver's queue. Call {@link #start} next, or else {@link #close}. */
  Queue(DataPath domain, int sharedReceiveDepth, int maxConnections) {
    this.domain = domain;
    device = domain.device;
    capabilities = domain.registrations.capabilities();
    references = new RegionReferences(this, domain.registrations);
    shared = sharedReceiveDepth == 0 ? null : new SharedReceives(this, sharedReceiveDepth);
    driver =
        domain.registrations.driver.newQueue(
            new QueueRequest(sharedReceiveDepth, maxConnections, progress::signalled));
  }

  /** Has a progress thread serve the queue. The caller does not hold the lock. */
  void start(Owner owner) {
    this.owner = owner;
    progress.start(driver.eventSource().orElse(null));
    update(progress::arm);
  }

  /** Makes a change under the lock, and requests a visit if there are completions afterwards. */
  void update(Runnable change) {
    if (locked(
        () -> {
          change.run();
          return hasReady();
        })) {
      progress.requestVisit();
    }
  }

  boolean isClosed() {
    return closed;
  }

  /** Returns whether there may be something to collect. Without the lock it is a hint. */
  boolean hasReady() {
    return !ready.isEmpty();
  }

  /** Creates an unconnected connection. The caller does not hold the lock. */
  <T extends QueueConnection> T newConnection(IntFunction<T> create) {
    return locked(() -> {
      if (closed) {
        throw new PindownException(
            Reason.CLOSED, "Cannot create a connection: the queue is closed. Use an open one.");
      }
      T connection = create.apply(connections.freeNumber());
      connection.open(driver);
      if (allBroken != null) {
        // The shared receives are about to be cancelled, which needs every connection closed.
        connection.fail(null, allBroken);
      }
      return connection;
    });
  }

  /** Advances, and has the owner collect. The caller does not hold the lock. */
  void poll(int limit) {
    long self = Thread.currentThread().threadId();
    try {
      lock(self);
      polled = true;
      var _ = advance();
      if (hasReady()) {
        owner.collect(limit);
      }
      unlock();
    } catch (Throwable e) {
      if (holder == self) {
        thrown = e;
        holder = ABANDONED;
      }
      afterThrow(e);
      throw e;
    }
  }

  /**
   * Flushes, takes one batch of reports, and posts what they have made room for.
   *
   * @return whether the driver found anything
   */
  boolean advance() {
    flushDriver();
    boolean found = pollDriver();
    if (unsettled) {
      settle();
    }
    return found;
  }

  void listUnblocked(int number) {
    unblocked.add(number);
    unsettled = true;
  }

  void listBroken(int number) {
    broken.add(number);
    unsettled = true;
  }

  private void settle() {
    do {
      if (!broken.isEmpty() || allBroken != null) {
        takeReports();
      }
      resumeUnblocked();
      flushDriver();
    } while (!broken.isEmpty());
    unsettled = allBroken != null;
  }

  private void resumeUnblocked() {
    while (!unblocked.isEmpty()) {
      QueueConnection connection = connections.get(unblocked.remove());
      if (connection != null) {
        connection.resume();
      }
    }
  }

  /** Starts what has been posted, and ends the connections that have broken. */
  void flush() {
    flushDriver();
    if (unsettled) {
      settle();
    }
  }

  private void flushDriver() {
    if (needsFlush) {
      needsFlush = false;
      try {
        if (!closed) {
          driver.flush();
        }
      } catch (RuntimeException e) {
        breakAll(Failure.of(e));
      }
    }
  }

  private boolean pollDriver() {
    try {
      return !closed && driver.poll(reports);
    } catch (RuntimeException e) {
      // Reports may have been lost, and work that is never reported would hang.
      breakAll(Failure.of(e));
      return false;
    }
  }

  /**
   * Takes all that the driver has finished, and then ends the connections that have broken. So what
   * succeeded before a failure or a close still counts. It starts no work.
   */
  void takeReports() {
    int polls = 0;
    while (allBroken == null && polls < MAX_DRAINING_POLLS && pollDriver()) {
      polls++;
    }
    endBroken();
  }

  private void endBroken() {
    while (!broken.isEmpty()) {
      QueueConnection connection = connections.get(broken.remove());
      if (connection != null) {
        connection.endIfBroken();
      }
    }
    if (allBroken != null && !connections.isAnyInStep()) {
      if (shared != null && !closed) {
        callToEnd("cancel the shared receives of a queue", driver::cancelSharedReceives);
        shared.failAll();
      }
      allBroken = null;
    }
  }

  /** Asks the driver for a signal, and returns false if it cannot promise one. */
  boolean arm() {
    try {
      return closed || driver.arm();
    } catch (RuntimeException e) {
      breakAll(Failure.of(e));
      return true;
    }
  }

  void breakAll(Failure why) {
    allBroken = why;
    unsettled = true;
    for (QueueConnection connection : connections.all()) {
      if (connection != null) {
        connection.fail(null, why);
      }
    }
  }

  /** Breaks every connection, because the device is gone. The caller does not hold the lock. */
  void deviceLost() {
    update(() -> {
      breakAll(Failure.DEVICE_LOST);
      endBroken();
    });
  }

  /**
   * Ends the connections that have unfinished work on a revoked registration. It does not poll a
   * real device first, since some providers copy bytes to a buffer when they are polled.
   */
  void abortWorkOn(Registration revoked) {
    if (driver.eventSource().isEmpty()) {
      takeReports();
    }
    if (shared != null && shared.uses(revoked)) {
      while (connections.isAnyInStep()) {
        pause();
      }
      breakAll(Failure.ABORTED);
    }
    for (QueueConnection connection : connections.all()) {
      if (connection != null && connection.uses(revoked)) {
        connection.awaitStep();
        connection.fail(null, Failure.ABORTED);
        connection.endIfBroken();
      }
    }
    endBroken();
  }

  /** Nothing that the Error interrupted can be trusted, so every connection ends with it. */
  @Override
  void recover(Error error) {
    breakAll(Failure.ofError(error));
    endBroken();
    for (QueueConnection connection : connections.all()) {
      if (connection != null) {
        connection.recover();
      }
    }
    if (shared != null) {
      shared.releaseUnposted();
    }
    progress.requestVisit();
  }

  @Override
  void afterThrow(Throwable cause) {
    if (cause instanceof Error) {
      progress.requestVisit();
    } else {
      references.releaseDeferred();
    }
  }

  /**
   * Makes a driver's call that ends something. An exception is logged, and the thing counts as
   * ended. After a lack of heap or stack it does not, and the call is made again later.
   */
  void callToEnd(String operation, Runnable call) {
    try {
      call.run();
    } catch (VirtualMachineError e) {
      throw e;
    } catch (RuntimeException | Error e) {
      Telemetry.cannot(operation, device, e);
    }
  }

  /**
   * Closes the connections and the driver's queue, and releases all regions. The caller does not
   * hold the lock.
   *
   * @param empty takes every operation out of the connections, under the lock
   */
  void close(Runnable empty) {
    locked(() -> {
      while (connections.isAnyInStep()) {
        pause();
      }
      takeReports();
      closed = true;
      for (QueueConnection connection : connections.all()) {
        if (connection != null) {
          connection.closeNow();
        }
      }
      if (!driverClosed) {
        callToEnd("close a queue", driver::close);
        driverClosed = true;
      }
      if (shared != null) {
        shared.failAll();
      }
      empty.run();
      return null;
    });
    progress.stop();
    references.close();
    domain.forget(this);
  }
}
