package io.pindown.core.internal.queue;

import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.EndpointStats;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.connect.Connectable;
import io.pindown.core.internal.connect.ControlSocket;
import io.pindown.core.internal.connect.Handshakes;
import io.pindown.core.internal.region.Registration;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.DriverQueue;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One connection: the driver's connection, its operations and its state. {@link QueueEndpoint} and
 * {@link PolledConnection} add only the two forms of the API. Public methods take the queue's lock,
 * and the others need it held unless they say otherwise.
 */
abstract class QueueConnection implements Connectable {
  /** How long work in flight may still finish after the peer has reported its end. */
  private static final long GRACE_NANOS = 500_000_000;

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
  private @Nullable DriverConnection driver;

  private boolean connected;
  private boolean saidGoodbye;
  private @Nullable EndpointAddress address;
  private @Nullable Heartbeat heartbeat;

  /** Not null during a handshake. It runs if the connection ends meanwhile. */
  private @Nullable Runnable abortSetUp;

  private @Nullable CompletableFuture<Void> probeAnswer;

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

  /** Runs under the lock when a handshake has succeeded; see {@link #established}. */
  abstract void onEstablished(@Nullable Runnable onReported);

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

  /** Returns whether it takes operations other than receives, if only to fail them. */
  final boolean takesSends() {
    return (connected && !isSettingUp()) || end.isBroken();
  }

  private void updateRoutine() {
    routine = connected && !end.isBroken() && !isSettingUp() && !closing && end.peersEnd() == null;
  }

  // Setting up.

  /** Returns what the peer connects to. Asking may open a port, so it is not done beforehand. */
  public final EndpointAddress address() {
    return queue.locked(() -> {
      awaitStep();
      if (address == null) {
        address = requireDriver("get the address").address();
      }
      return address;
    });
  }

  /** Connects to an address that came over the application's own channel. */
  public final void connect(EndpointAddress peer) {
    Objects.requireNonNull(peer, "peer");
    queue.update(this::requireUnconnected);
    runStep(unconnected -> unconnected.connect(peer), true);
  }

  private DriverConnection requireDriver(String operation) {
    if (closed) {
      throw new PindownException(
          Reason.CLOSED, "Cannot " + operation + ": the endpoint is closed. Use an open one.");
    }
    if (driver == null || end.isBroken()) {
      throw new PindownException(
          Reason.CONNECTION_LOST,
          "Cannot " + operation + ": the connection is broken. " + end.explanation());
    }
    return driver;
  }

  private void requireUnconnected() {
    var _ = requireDriver("connect");
    if (connected || inStep || isSettingUp()) {
      throw connectedAlready();
    }
  }

  private static PindownException connectedAlready() {
    return new PindownException(
        Reason.INVALID_STATE,
        "Cannot connect: the endpoint is connected or connecting already. Make one for each peer.");
  }

  @Override
  public final Handshakes handshakes() {
    return queue.domain.handshakes;
  }

  @Override
  public final void beginSetUp(Runnable onEnd) {
    queue.update(() -> {
      requireUnconnected();
      abortSetUp = onEnd;
    });
  }

  @Override
  public final void runStep(Consumer<DriverConnection> step, boolean connects) {
    DriverConnection own =
        queue.locked(() -> {
          DriverConnection usable = requireDriver("connect");
          if (connected || inStep) {
            throw connectedAlready();
          }
          inStep = true;
          return usable;
        });
    try {
      step.accept(own);
      if (connects) {
        ConnectionLimits limits = own.limits();
        queue.update(() -> start(limits, own.takesProbes()));
      }
    } catch (RuntimeException e) {
      throw DriverFailures.wrap("connect", e);
    } finally {
      inStep = false;
      queue.update(() -> {
        endIfBroken();
        resume();
        var _ = queue.advance();
      });
    }
  }

  private void start(ConnectionLimits limits, boolean takesProbes) {
    setLimits(limits);
    Duration period = options.heartbeat().orElse(limits.heartbeat());
    if (takesProbes && period.isPositive()) {
      heartbeat = new Heartbeat(period, limits.connectTimeout(), System.nanoTime());
      queue.progress.runTimersAt(heartbeat.nextCheck());
    }
    connected = true;
  }

  /** Waits until no thread is in a step of the set-up. */
  final void awaitStep() {
    while (inStep) {
      queue.pause();
    }
  }

  @Override
  public final Future<?> probe() {
    CompletableFuture<Void> answer = new CompletableFuture<>();
    queue.update(() -> {
      postProbe();
      if (!sends.isProbing()) {
        answer.completeExceptionally(lost());
      }
      probeAnswer = answer;
      queue.flush();
      answerProbe();
      queue.progress.arm();
    });
    return answer;
  }

  private void answerProbe() {
    if (probeAnswer != null && (!sends.isProbing() || hasEnded())) {
      var _ =
          sends.isProbing()
              ? probeAnswer.completeExceptionally(lost())
              : probeAnswer.complete(null);
      probeAnswer = null;
    }
  }

  private PindownException lost() {
    return new PindownException(Reason.CONNECTION_LOST, end.explanation());
  }

  @Override
  public final void established(
      Peer peer, @Nullable ControlSocket socket, @Nullable Runnable onReported) {
    queue.update(() -> {
      abortSetUp = null;
      watched = true;
      end.peer = peer;
      end.socket = socket;
      if (heartbeat != null) {
        heartbeat.peerHasConnected();
      }
      onEstablished(onReported);
      endIfBroken();
      resume();
      markReady();
    });
    ConnectionEvents.connected(queue.device, end.peerName());
  }

  /** Ends the connection with the failure of its handshake. */
  final void endSetUp(PindownException why) {
    abortSetUp = null;
    fail(null, new Failure(Cause.FAILED, why.reason(), Failure.of(why).why(), why));
    endIfBroken();
  }

  // Operations.

  /** Returns whether the driver may be given receives now. */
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
        ring.postWaiting(own);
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
    updateRoutine();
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

  private void postProbe() {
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

  /** Sends a heartbeat or ends the connection if it is time to, and sets the timer again. */
  final void runTimers(long now) {
    if (end.isBroken()) {
      return;
    }
    if (closing || end.peersEnd() != null) {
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

  /** Returns whether an operation that is not done has a buffer in this registration. */
  final boolean uses(Registration registration) {
    return sends.uses(registration) || receives.uses(registration);
  }

  final void markReady() {
    queue.connections.ready.add(number);
  }

  /**
   * Moves the oldest operation of a ring, which is done, into an outcome. This is how every
   * operation completes.
   */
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

  // Ending.

  /** Breaks the connection. It ends when the queue has taken the reports that are still to come. */
  final void fail(@Nullable Operation operation, Failure why) {
    if (operation != null) {
      operation.fail(why);
    }
    if (!hasEnded()) {
      routine = false;
      queue.connections.broken.add(number);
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
    end.tellPeer(sends.messagesSent(), sends.dropsWork());
    answerProbe();
    if (abortSetUp != null && end.verdict().cause() != Cause.PEER_LOST) {
      abortSetUp.run();
    }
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
  private void endWithin(long nanos) {
    long wanted = System.nanoTime() + nanos;
    if (!(closing || end.peersEnd() != null) || wanted - deadline < 0) {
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

  @Override
  public final void peerClosed(long messages, boolean dropped) {
    peerEnded(dropped ? Failure.PEER_ABORTED : Failure.PEER_CLOSED, messages, "", GRACE_NANOS);
  }

  @Override
  public final void peerBroke(String report) {
    peerEnded(Failure.PEER_BROKE, 0, " The peer reports: " + report, GRACE_NANOS);
  }

  @Override
  public final void peerVanished() {
    peerEnded(Failure.PEER_VANISHED, 0, "", 0);
  }

  /** During the grace our work can still end as the device says, and the last messages arrive. */
  private void peerEnded(Failure how, long messages, String report, long graceNanos) {
    queue.update(() -> {
      if (hasEnded()) {
        markReady();
      } else {
        endWithin(graceNanos);
      }
      end.peerEnded(how, messages, report);
      resume();
      queue.flush();
    });
  }

  /** Returns how the connection ended, or null while it has not or that is not yet known. */
  final @Nullable Disconnect disconnect() {
    return hasEnded() ? end.settle(this::snapshot) : null;
  }

  @Override
  public final Optional<Disconnect> disconnection() {
    return queue.locked(() -> Optional.ofNullable(disconnect()));
  }

  // What both forms of the API show.

  /** Returns who is at the other end, if the connection was made through a listener. */
  public final Optional<Peer> peer() {
    return Optional.ofNullable(end.peer);
  }

  /** Returns the counters. */
  public EndpointStats stats() {
    return queue.locked(this::snapshot);
  }

  private EndpointStats snapshot() {
    return counters.snapshot(sends.size() + receives.size());
  }

  /** Returns the driver's native handle, if it has one and the connection has not ended. */
  public final Optional<MemorySegment> nativeHandle() {
    return queue.locked(() -> {
      awaitStep();
      return end.isBroken() && !closed
          ? Optional.empty()
          : requireDriver("get the native handle").nativeHandle();
    });
  }
}
