package io.pindown.core.internal.queue;

import io.pindown.Disconnect.Cause;
import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.EndpointStats;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A driver's connection with its operations and its state. Unless a method says otherwise, the
 * caller holds the engine's lock.
 */
public final class ManagedConnection {
  private enum State {
    NEW,
    /**
     * A thread is in the driver's connect without the lock, so nothing else may call this
     * connection.
     */
    CONNECTING,
    CONNECTED,
    /** The driver's connection is closed, and all work is done. */
    ENDED
  }

  /** The owner's own object for the connection. */
  public @Nullable Object attachment;

  final int number;
  final SendQueue sends;
  final OperationRing receives = new OperationRing();
  final Heartbeat heartbeat;

  // Whether the engine has the connection on its list of that name.
  boolean listedReady;
  boolean listedBroken;
  int nextReady;
  @Nullable ManagedConnection nextBroken;

  private final QueueEngine engine;
  private final DriverConnection driver;
  private final int sendDepth;
  private final int receiveDepth;
  private final Counters counters = new Counters();
  private int deviceReceiveDepth;
  private long maxLength;
  private State state = State.NEW;

  /** True while the state is connected and nothing has broken: the one check of the hot path. */
  private boolean running;

  private @Nullable EndpointAddress address;
  private boolean closed;
  private boolean watched;
  private boolean droppedWork;
  private boolean receivesFirst;
  private long messagesIn;
  private @Nullable Runnable onEnd;

  private final EndCause endCause;

  ManagedConnection(
      QueueEngine engine, int number, DriverConnection driver, EndpointOptions options) {
    this.engine = engine;
    this.number = number;
    endCause = new EndCause(engine.device);
    this.driver = driver;
    sendDepth = options.sendQueueDepth();
    receiveDepth = options.receiveQueueDepth();
    sends = new SendQueue(number, driver, engine.maxBuffers);
    ConnectionLimits limits = driver.limits();
    heartbeat = new Heartbeat(options, limits);
    setLimits(limits);
  }

  private void setLimits(ConnectionLimits limits) {
    sends.setLimits(limits);
    deviceReceiveDepth = limits.receiveDepth();
    maxLength = limits.maxLength();
  }

  /** Returns the connection's number, which no other connection of the engine has meanwhile. */
  public int number() {
    return number;
  }

  /** Returns what the peer connects to. */
  public EndpointAddress address() {
    if (address == null) {
      address = driver.address();
    }
    return address;
  }

  /** Returns the driver's native handle, if it has one and the connection has not ended. */
  public Optional<MemorySegment> nativeHandle() {
    return hasEnded() ? Optional.empty() : driver.nativeHandle();
  }

  /** Returns the counters. */
  public EndpointStats stats() {
    return counters.snapshot(sends.size() + receives.size());
  }

  /** Runs a step of connecting. The caller does not hold the lock. */
  public void runStep(Consumer<DriverConnection> step, boolean connects) {
    engine.lock();
    try {
      refuseToConnect();
      state = State.CONNECTING;
    } finally {
      engine.unlock();
    }
    ConnectionLimits limits = null;
    try {
      step.accept(driver);
      limits = connects ? driver.limits() : null;
    } finally {
      engine.lock();
      try {
        finishConnecting(limits);
      } finally {
        engine.unlock();
      }
    }
  }

  void refuseToConnect() {
    if (closed) {
      throw new PindownException(Reason.CLOSED, "Cannot connect: the endpoint is closed.");
    }
    if (endCause.isSet()) {
      throw new PindownException(
          Reason.CONNECTION_LOST, "Cannot connect a broken endpoint. " + explanation());
    }
    if (state != State.NEW) {
      throw new PindownException(
          Reason.INVALID_STATE,
          "Cannot connect: the endpoint is connected already. Make one for each peer.");
    }
  }

  private void finishConnecting(@Nullable ConnectionLimits limits) {
    state = limits == null ? State.NEW : State.CONNECTED;
    if (limits != null) {
      setLimits(limits);
      heartbeat.connected(System.nanoTime());
      running = !endCause.isSet();
    }
    if (endCause.isSet()) {
      engine.listBroken(this);
    }
    feed();
    engine.advance();
    engine.progress.connected(heartbeat.periodNanos);
  }

  /**
   * Returns whether a thread is in the driver's connect, which keeps the connection from ending.
   */
  public boolean isConnecting() {
    return state == State.CONNECTING;
  }

  /** Says who the peer is, for messages, and that it has connected too. */
  public void setPeer(String name) {
    endCause.peerName = name;
    heartbeat.peerHasConnected();
  }

  /** Has the peer probed even while no receive waits for it, because somebody waits for the end. */
  public void watch() {
    watched = true;
  }

  /** Sets what runs when the connection ends. It runs under the lock, and must not throw. */
  public void onEnd(Runnable action) {
    onEnd = action;
  }

  /** Returns whether an operation of this kind may be submitted now. */
  public boolean hasRoom(Opcode opcode) {
    return opcode == Opcode.RECEIVE ? receives.size() < receiveDepth : sends.size() < sendDepth;
  }

  /** Returns an empty slot. Nothing changes until it is filled and given to {@link #submit}. */
  public Operation prepare(Opcode opcode) {
    Operation operation = (opcode == Opcode.RECEIVE ? receives : sends).nextSlot();
    operation.reset(opcode);
    return operation;
  }

  /**
   * Accepts the slot from {@link #prepare}, and posts it if the driver has room. On a broken
   * connection the operation fails in its turn.
   *
   * @throws PindownException if it was refused, and nothing has changed. Nothing else is thrown.
   */
  public void submit(Operation operation) {
    if (!running || !sends.takesWhole(operation)) {
      submitInTurn(operation);
      return;
    }
    engine.needsFlush = true;
    try {
      sends.submitWhole(operation);
    } catch (PindownException e) {
      throw e;
    } catch (Throwable e) {
      sends.submitted++;
      fail(operation, Failure.of(e));
    }
  }

  private void submitInTurn(Operation operation) {
    boolean receive = operation.is(Opcode.RECEIVE);
    if (!running || (operation.bytes() > maxLength && operation.isIndivisible())) {
      refuse(operation, receive);
    }
    OperationRing ring = receive ? receives : sends;
    boolean first = ring.posted == ring.submitted;
    ring.submitted++;
    if (!running && state == State.ENDED) {
      ring.failTheRest();
      engine.listReady(this);
    } else if (first) {
      try {
        if (receive) {
          postReceives();
        } else {
          postSends();
        }
      } catch (PindownException e) {
        if (operation.postedPieces == 0) {
          ring.submitted--;
          throw e;
        }
        fail(operation, Failure.of(e));
      } catch (Throwable e) {
        fail(operation, Failure.of(e));
      }
    }
  }

  private void refuse(Operation operation, boolean receive) {
    if (closed) {
      throw Refusals.of(
          Reason.CLOSED, operation.opcode(), operation.bytes(), "the endpoint is closed.");
    }
    if (!receive && !endCause.isSet() && state != State.CONNECTED) {
      throw Refusals.of(
          Reason.INVALID_STATE,
          operation.opcode(),
          operation.bytes(),
          "the endpoint is not connected. Call connect on both sides first.");
    }
    if (operation.isIndivisible() && operation.bytes() > maxLength) {
      throw Refusals.messageTooLarge(operation.opcode(), operation.bytes(), maxLength);
    }
  }

  private void postSends() {
    engine.needsFlush = true;
    boolean more = running;
    while (more && sends.hasWaitingWork()) {
      more = sends.postPiece();
    }
  }

  private void postReceives() {
    engine.needsFlush = true;
    OperationRing ring = receives;
    while (!endCause.isSet()
        && state != State.CONNECTING
        && ring.posted != ring.submitted
        && ring.inDevice < deviceReceiveDepth) {
      Operation operation = ring.at(ring.posted);
      operation.cutReceive(maxLength);
      operation.label(WorkIds.of(number, true, ring.nextPiece), false);
      driver.post(operation);
      operation.firstPiece = ring.nextPiece++;
      operation.postedPieces = 1;
      ring.inDevice++;
      ring.posted++;
    }
  }

  boolean hasWaitingWork() {
    return sends.posted != sends.submitted || receives.posted != receives.submitted;
  }

  /** Posts the work that has been waiting for room or for its turn. */
  void feed() {
    feed(receives);
    feed(sends);
  }

  private void feed(OperationRing ring) {
    if (ring.posted != ring.submitted) {
      try {
        if (ring.equals(receives)) {
          postReceives();
        } else {
          postSends();
        }
      } catch (Throwable e) {
        fail(ring.at(ring.posted), Failure.of(e));
      }
    }
  }

  /** Probes the peer if it has been silent and somebody is waiting for it. */
  void probeIfDue(long now) {
    boolean awaited = watched || receives.done != receives.submitted || engine.shared != null;
    if (running && heartbeat.isDue(now) && awaited && sends.isIdle() && driver.takesProbes()) {
      try {
        engine.needsFlush = true;
        sends.postProbe();
      } catch (Throwable e) {
        fail(null, Failure.of(e));
      }
    }
  }

  /** Posts a probe, unless a heartbeat is under way. */
  Future<?> probe() {
    CompletableFuture<Void> answer = new CompletableFuture<>();
    sends.probeAnswer = answer;
    try {
      if (hasEnded()) {
        failProbe();
      } else if (running && sends.isIdle()) {
        engine.needsFlush = true;
        sends.postProbe();
      }
    } catch (Throwable e) {
      fail(null, Failure.of(e));
    }
    return answer;
  }

  private void failProbe() {
    if (sends.probeAnswer != null) {
      sends.probeAnswer.completeExceptionally(
          new PindownException(Reason.CONNECTION_LOST, explanation()));
    }
  }

  /** Notes that a receive has succeeded. */
  void received() {
    messagesIn++;
    heartbeat.heard = true;
    receives.advanceDone();
  }

  /**
   * Breaks the connection. It ends when the engine has taken the reports that are still to come.
   */
  void fail(@Nullable Operation operation, Failure why) {
    if (operation != null) {
      operation.fail(why);
    }
    breakOff(
        why.reason() == Reason.CONNECTION_LOST ? Cause.PEER_LOST : Cause.FAILED, why, operation);
  }

  private void breakOff(Cause cause, Failure why, @Nullable Operation culprit) {
    if (!endCause.isSet()) {
      running = false;
      endCause.set(cause, why, culprit);
      engine.listBroken(this);
    }
  }

  void peerClosed(boolean dropped) {
    Cause cause = dropped ? Cause.PEER_ABORTED : Cause.PEER_CLOSED;
    if (endCause.isSet() && cause() == Cause.PEER_LOST) {
      correctCause(cause, "the peer closed it");
    }
    breakOff(cause, new Failure(Reason.CONNECTION_LOST, "the peer closed it", null), null);
  }

  /** Returns whether the close cut off a send, a write or an atomic operation. */
  public boolean droppedWork() {
    return droppedWork;
  }

  /** Returns whether all operations but receives are done. */
  public boolean hasFinishedSending() {
    return sends.done == sends.submitted;
  }

  /** Takes what has completed, and then ends the connection because of news from elsewhere. */
  public void endAfterDraining(Cause cause, String why) {
    breakOff(cause, new Failure(Reason.CONNECTION_LOST, why, null), null);
    engine.advance();
  }

  /**
   * Replaces the cause of an ended connection, where the peer's own word came after the device's.
   */
  public void correctCause(Cause cause, String why) {
    endCause.set(cause, new Failure(Reason.CONNECTION_LOST, why, null), null);
  }

  /**
   * Ends the connection at once, because memory is about to be freed. It does not poll first: some
   * providers copy bytes to a buffer when they are polled. The connection is not connecting.
   */
  public void abort() {
    breakOff(Cause.FAILED, QueueEngine.ABORTED, null);
    end();
  }

  /**
   * Ends the connection for its owner, who still has to take what is done. It is not connecting.
   */
  public void close() {
    closed = true;
    breakOff(Cause.CLOSED, EndCause.CLOSED, null);
    end();
    engine.listReady(this);
  }

  void end() {
    if (state == State.ENDED || state == State.CONNECTING) {
      return;
    }
    state = State.ENDED;
    for (int position = sends.done; position != sends.submitted; position++) {
      droppedWork |= !sends.at(position).is(Opcode.READ);
    }
    try {
      if (cause() == Cause.CLOSED) {
        driver.goodbye(droppedWork);
      }
      driver.close();
    } catch (Throwable e) {
      QueueEngine.logFailure("Cannot close a connection.", e);
    }
    sends.failTheRest();
    receives.failTheRest();
    engine.listReady(this);
    if (onEnd != null) {
      onEnd.run();
    }
    failProbe();
  }

  /** Returns whether the driver's connection is closed, and so all work is done. */
  public boolean hasEnded() {
    return state == State.ENDED;
  }

  /** Returns whether the owner has closed it. */
  public boolean isClosed() {
    return closed;
  }

  /** Returns who or what ended it. */
  public Cause cause() {
    return endCause.cause();
  }

  /** Returns whether an operation that is not done has a buffer with this tag. */
  public boolean uses(int tag) {
    return sends.uses(tag) || receives.uses(tag);
  }

  /** Returns whether all our work but receives is done, and this many messages have come. */
  public boolean hasCaughtUp(long messages) {
    return sends.done == sends.submitted && messagesIn >= messages;
  }

  /** Returns how many of our operations have succeeded that use up a receive of the peer's. */
  public long messagesOut() {
    long untaken = 0;
    for (int position = sends.taken; position != sends.done; position++) {
      untaken += sends.at(position).isMessage() && !sends.at(position).failed ? 1 : 0;
    }
    return counters.messagesOut() + untaken;
  }

  /** Returns the next operation that is done, or null. It stays until {@link #take} is called. */
  public @Nullable Operation peek() {
    if (sends.taken != sends.done && !(receivesFirst && receives.taken != receives.done)) {
      return sends.at(sends.taken);
    }
    return receives.taken != receives.done ? receives.at(receives.taken) : null;
  }

  /** Returns what {@link #peek} does if there is nothing else to report, or else null. */
  public @Nullable Operation peekOnly() {
    int sent = sends.done - sends.taken;
    if (!running || sent + receives.done - receives.taken != 1) {
      return null;
    }
    return sent == 1 ? sends.at(sends.taken) : receives.at(receives.taken);
  }

  /** Has {@link #peek} prefer the other direction, so that a busy one cannot starve it. */
  public void switchDirection() {
    receivesFirst = !receivesFirst;
  }

  /**
   * Frees the slot of the operation from {@link #peek}, which stays readable until the lock is let
   * go.
   */
  public void take(Operation operation) {
    counters.count(operation);
    if (!operation.is(Opcode.RECEIVE)) {
      sends.taken++;
      return;
    }
    receives.taken++;
    if (engine.shared != null) {
      engine.shared.taken();
    }
  }

  /** Explains why an operation failed. */
  public PindownException failureOf(Operation operation) {
    return endCause.failureOf(operation);
  }

  /** Returns what ended the connection, in sentences. */
  public String explanation() {
    return endCause.explanation();
  }

  /** Returns the device and the peer, such as "on mlx5_0 to 10.0.0.2:7471". */
  public String where() {
    return endCause.where();
  }
}
