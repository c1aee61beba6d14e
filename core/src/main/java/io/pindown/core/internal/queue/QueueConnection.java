package io.pindown.core.internal.queue;

import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.EndpointOptions;
import io.pindown.EndpointStats;
import io.pindown.PindownException;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One connection: the driver's connection, its operations and its state. The caller holds the
 * queue's lock. {@link UserConnection} adds the methods that take it.
 */
abstract class QueueConnection {
  final Queue queue;
  final int number;
  final EndpointOptions options;
  final SendQueue sends;
  final ReceiveQueue receives;
  final ConnectionEnd end;
  final Counters counters = new Counters();

  /** Whether it is connected and nothing unusual is under way: the one check of the hot path. */
  boolean routine;

  /** Whether a thread is in a step of the set-up, outside the lock. Nothing ends it meanwhile. */
  volatile boolean inStep;

  /** Whether the user has closed it. */
  boolean closed;

  /** Whether it closes once its sends are done. */
  boolean closing;

  /** Whether somebody waits for the end, so that the peer is probed even with no receive posted. */
  boolean watched;

  /** Null once the connection has ended, and so all its work is done. */
  @Nullable DriverConnection driver;

  boolean connected;
  private boolean saidGoodbye;
  @Nullable Heartbeat heartbeat;

  /** Not null during a handshake. It runs if the connection ends meanwhile. */
  @Nullable Runnable abortSetUp;

  @Nullable CompletableFuture<Void> probeAnswer;

  /** When it ends at the latest, if it is closing or the peer has ended. */
  private long deadline;

  QueueConnection(Queue queue, int number, EndpointOptions options) {
    this.queue = queue;
    this.number = number;
    this.options = options;
    sends = new SendQueue(number, options, queue.capabilities.maxMessageRegions());
    receives = new ReceiveQueue(number, options);
    end = new ConnectionEnd(queue.device);
  }

  /** Creates the driver's connection, and adds this one to its queue. */
  final void open(DriverQueue driverQueue) {
    DriverConnection made = driverQueue.newConnection(number, options);
    try {
      setLimits(made.limits());
      queue.connections.add(this);
    } catch (Throwable e) {
      made.close();
      throw e;
    }
    driver = made;
  }

  private void setLimits(ConnectionLimits limits) {
    sends.limits(limits);
    receives.limits(limits);
  }

  final boolean hasEnded() {
    return driver == null;
  }

  final boolean isSettingUp() {
    return abortSetUp != null;
  }

  /** Returns whether it ends once its sends are done, or else at the deadline. */
  private boolean isEnding() {
    return closing || end.peersEnd() != null;
  }

  /** Returns whether it takes operations other than receives, if only to fail them. */
  final boolean takesSends() {
    return (connected && !isSettingUp()) || end.isBroken();
  }

  /** Notes that the driver has connected. */
  final void start(ConnectionLimits limits, boolean takesProbes) {
    setLimits(limits);
    Duration period = options.heartbeat().orElse(limits.heartbeat());
    if (takesProbes && period.isPositive()) {
      heartbeat = new Heartbeat(period, limits.connectTimeout(), System.nanoTime());
      queue.progress.runTimersAt(heartbeat.nextCheck());
    }
    connected = true;
  }

  final void awaitStep() {
    while (inStep) {
      queue.pause();
    }
  }

  private boolean mayPost() {
    return !end.isBroken() && !inStep;
  }

  /**
   * Accepts the filled slot of a ring, and posts it if the driver has room. On a broken connection
   * the operation fails in its turn.
   *
   * @throws PindownException if the driver refused it, and nothing has changed
   */
  final void submit(OperationRing ring, Operation operation) {
    DriverConnection own = driver;
    boolean first = ring.posted == ring.submitted;
    ring.submitted++;
    if (own == null) {
      ring.failTheRest();
      markReady();
      queue.progress.requestVisit();
    } else if (first && (routine || mayPost())) {
      queue.needsFlush = true;
      try {
        if (ring.postPiece(operation, own) && ring.hasWaitingWork()) {
          ring.postWaiting(own);
        }
      } catch (RuntimeException e) {
        if (e instanceof PindownException && operation.postedPieces == 0) {
          ring.submitted--;
          throw e;
        }
        fail(operation, Failure.of(e));
      }
    }
  }

  /** Returns whether {@link #resume} may have something to do after a report. */
  final boolean isBlocked() {
    return !routine || sends.hasWaitingWork() || receives.hasWaitingWork();
  }

  /** Posts the work that has been waiting for room or its turn, and takes a pending end further. */
  final void resume() {
    routine = connected && !end.isBroken() && !isSettingUp() && !isEnding();
    postWaiting(receives);
    postWaiting(sends);
    answerProbe();
    if (sends.isDone() && end.hasPeersMessages()) {
      endIfPending();
    }
  }

  private void postWaiting(OperationRing ring) {
    DriverConnection own = driver;
    if (own != null && ring.hasWaitingWork() && mayPost()) {
      queue.needsFlush = true;
      try {
        ring.postWaiting(own);
      } catch (RuntimeException e) {
        fail(ring.at(ring.posted), Failure.of(e));
      }
    }
  }

  final void postProbe() {
    DriverConnection own = driver;
    if (own != null && mayPost() && !sends.isProbing()) {
      queue.needsFlush = true;
      try {
        sends.postProbe(own);
      } catch (RuntimeException e) {
        fail(null, Failure.of(e));
      }
    }
  }

  /** Completes the future of the handshake's probe, if that has succeeded or never will. */
  final void answerProbe() {
    CompletableFuture<Void> answer = probeAnswer;
    if (answer != null && (!sends.isProbing() || hasEnded())) {
      var _ = sends.isProbing() ? answer.completeExceptionally(end.lost()) : answer.complete(null);
      probeAnswer = null;
    }
  }

  /** Sends a heartbeat or ends the connection if it is time to, and sets the timer again. */
  final void runTimers(long now) {
    if (end.isBroken()) {
      return;
    }
    if (isEnding()) {
      if (now - deadline >= 0) {
        endIfPending();
      } else {
        queue.progress.runTimersAt(deadline);
      }
    }
    Heartbeat beat = heartbeat;
    if (beat != null) {
      boolean awaited = watched || !receives.isDone() || queue.shared != null;
      if (beat.isDue(now, end.messagesIn + sends.done) && awaited && routine && sends.isDone()) {
        postProbe();
      }
      queue.progress.runTimersAt(beat.nextCheck());
    }
  }

  final boolean uses(Registration registration) {
    return sends.uses(registration) || receives.uses(registration);
  }

  final void markReady() {
    queue.ready.add(number);
  }

  /** Moves the oldest operation of a ring into an outcome. Every operation completes here. */
  final void take(OperationRing ring, Operation operation, Outcome outcome) {
    PindownException failure = operation.failed ? failureOf(operation) : null;
    outcome.complete(operation, failure, queue.references.release(operation));
    counters.count(operation);
    ring.take(operation);
  }

  PindownException failureOf(Operation operation) {
    // The driver sees only a broken connection where memory was freed.
    PindownException revoked = operation.revocation();
    return revoked != null ? revoked : end.failureOf(operation);
  }

  /** Breaks the connection. It ends when the queue has taken the reports that are still to come. */
  final void fail(@Nullable Operation operation, Failure why) {
    if (operation != null) {
      operation.fail(why);
    }
    if (!hasEnded()) {
      routine = false;
      queue.listBroken(number);
      if (!end.isBroken()) {
        end.breakWith(why, operation);
      }
    }
  }

  /** Closes the driver's connection, and only then fails the work. It may be repeated. */
  final void endIfBroken() {
    if (!end.isBroken() || inStep) {
      return;
    }
    DriverConnection own = driver;
    if (own != null) {
      if (end.isOurClose() && !saidGoodbye) {
        saidGoodbye = true;
        queue.callToEnd("say goodbye", () -> own.goodbye(sends.dropsWork()));
        tellPeer(); // First, so that the goodbye is there when the peer's device notices the close.
      }
      queue.callToEnd("close a connection", own::close);
      driver = null;
    }
    finishEnding();
  }

  private void finishEnding() {
    closed |= closing;
    sends.failTheRest();
    receives.failTheRest();
    markReady();
    queue.progress.requestVisit();
    tellPeer();
    answerProbe();
    if (abortSetUp != null && end.verdict().cause() != Cause.PEER_LOST) {
      abortSetUp.run();
    }
  }

  private void tellPeer() {
    end.tellPeer(counters.messagesOut + sends.untakenMessages(), sends.dropsWork());
  }

  /** Finishes whatever an Error left half done. The connection has been broken. */
  final void recover() {
    endIfBroken();
    queue.references.releaseUnposted(sends.spare());
    queue.references.releaseUnposted(receives.spare());
    markReady();
  }

  /** Closes for the user. No step is under way. */
  final void closeNow() {
    closed = true;
    if (!hasEnded()) {
      fail(null, Failure.CLOSED);
      endIfBroken();
    } else if (end.stopAwaitingSocket()) {
      markReady();
    }
  }

  /** Has the connection close once its sends are done, or else after the timeout. */
  final void startClosing(Duration timeout) {
    long nanos = QueueProgress.nanos(timeout);
    awaitStep();
    if (hasEnded()) {
      closed = true;
    } else {
      endWithin(nanos);
      closing = true;
      resume();
      queue.flush();
    }
  }

  /** Sets the deadline, unless there is an earlier one. Call it before the end becomes pending. */
  final void endWithin(long nanos) {
    long wanted = System.nanoTime() + nanos;
    if (!isEnding() || wanted - deadline < 0) {
      deadline = wanted;
      queue.progress.runTimersAt(wanted);
    }
  }

  private void endIfPending() {
    Failure why = end.peersEnd() != null ? end.peersEnd() : closing ? Failure.CLOSED : null;
    if (why != null) {
      fail(null, why);
    }
  }

  /** Returns how the connection ended, or null while it has not or that is not yet known. */
  final @Nullable Disconnect disconnect() {
    return hasEnded() ? end.settle(this::snapshot) : null;
  }

  final EndpointStats snapshot() {
    return counters.snapshot(sends.size() + receives.size());
  }
}
