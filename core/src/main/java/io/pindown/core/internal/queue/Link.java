package io.pindown.core.internal.queue;

import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.EndpointAddress;
import io.pindown.EndpointStats;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.call.DriverFailures;
import io.pindown.core.internal.connect.Connectable;
import io.pindown.core.internal.connect.ControlSocket;
import io.pindown.core.internal.connect.Handshakes;
import io.pindown.core.internal.connect.Waits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.connect.KnownPeer;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The life of one connection, whether an endpoint or a work queue has it: who the peer is, and how
 * it ended. Its methods take the engine's lock themselves, unless they say otherwise.
 */
public abstract class Link implements Connectable {
  /** How long work in flight may still finish after the peer has said that it is leaving. */
  private static final long GRACE_NANOS = 500_000_000;

  private static final long GRACE_NAP_NANOS = 500_000;

  private final Handshakes handshakes;
  private final QueueEngine engine;
  private final QueueOwner owner;
  private final ManagedConnection connection;
  private volatile @Nullable Peer peer;
  private volatile @Nullable Disconnect disconnect;
  private @Nullable ControlSocket socket;

  /**
   * Whether the device has lost the peer, and the socket has yet to tell if the peer closed or
   * crashed. The two pieces of news travel by different roads, so either may come first.
   */
  private boolean awaitingSocket;

  private String peersReport = "";
  private boolean settingUp;
  private @Nullable PindownException setUpFailure;

  /** Takes over a new connection. The caller holds the lock. */
  Link(Handshakes handshakes, QueueEngine engine, QueueOwner owner, ManagedConnection connection) {
    this.handshakes = handshakes;
    this.engine = engine;
    this.owner = owner;
    this.connection = connection;
  }

  /** Connects to the peer. */
  public void connect(EndpointAddress address) {
    Objects.requireNonNull(address, "peer");
    locked(this::requireUnconnected);
    runStep(driver -> driver.connect(address), true);
  }

  /** Returns what the peer connects to. */
  EndpointAddress address() {
    return locked(connection::address);
  }

  @Override
  public void runStep(Consumer<DriverConnection> step, boolean connects) {
    try {
      connection.runStep(step, connects);
    } catch (RuntimeException e) {
      throw DriverFailures.wrap("connect", e);
    }
  }

  private boolean requireUnconnected() {
    connection.refuseToConnect();
    if (settingUp) {
      throw new PindownException(
          Reason.INVALID_STATE, "Cannot connect: the endpoint is connecting already.");
    }
    return true;
  }

  @Override
  public Handshakes handshakes() {
    return handshakes;
  }

  @Override
  public void beginSetUp(Runnable onEnd) {
    locked(() -> {
      settingUp = requireUnconnected();
      connection.onEnd(onEnd);
      hide();
      return true;
    });
  }

  /** Holds the completions back. The caller holds the lock. */
  void hide() {}

  @Override
  public Future<?> probe() {
    Future<?> answer =
        locked(() -> {
          Future<?> posted = connection.probe();
          engine.advance();
          return posted;
        });
    engine.requestVisit();
    return answer;
  }

  /** Ends the connection with the failure of its handshake. */
  void endWith(PindownException why) {
    locked(() -> {
      setUpFailure = why;
      if (!connection.hasEnded()) {
        connection.endAfterDraining(Cause.FAILED, String.valueOf(why.getMessage()));
      }
      return true;
    });
  }

  /** Waits until all operations but receives are done, and returns whether they are. */
  public boolean awaitSends(Duration timeout) {
    long deadline = System.nanoTime() + Waits.nanos(timeout);
    return locked(() -> {
      engine.drain();
      while (!connection.hasFinishedSending() && deadline - System.nanoTime() > 0) {
        engine.pause();
        engine.drain();
      }
      return connection.hasFinishedSending() && !connection.droppedWork();
    });
  }

  @Override
  public void established(
      Peer other, @Nullable ControlSocket control, @Nullable Runnable onReported) {
    engine.lock();
    try {
      peer = other;
      socket = control;
      connection.setPeer(KnownPeer.format(other.socketAddress()));
      connection.watch();
      connection.onEnd(this::tellPeer);
      if (connection.hasEnded()) {
        tellPeer();
      }
    } finally {
      engine.unlock();
    }
    ConnectionEvents.connected(engine.device(), peerName());
  }

  /** Runs under the lock when our end has ended. */
  private void tellPeer() {
    ControlSocket control = socket;
    if (control == null) {
      return;
    }
    awaitingSocket = connection.cause() == Cause.PEER_LOST;
    if (connection.cause() == Cause.CLOSED) {
      control.sayGoodbye(connection.messagesOut(), connection.droppedWork());
    } else {
      control.reportBreak(connection.explanation(), awaitingSocket);
    }
  }

  @Override
  public void peerClosed(long messages, boolean dropped) {
    endAfterGrace(
        messages, dropped ? Cause.PEER_ABORTED : Cause.PEER_CLOSED, "the peer closed it", "");
  }

  @Override
  public void peerBroke(String report) {
    endAfterGrace(0, Cause.PEER_LOST, "the peer's end broke", " The peer reports: " + report);
  }

  @Override
  public void peerVanished() {
    end(
        Cause.PEER_LOST,
        "the peer went away without closing it. It has crashed or been killed, or cannot be reached",
        "");
  }

  /**
   * Lets our work end as the device says, and the peer's last messages arrive, before it fails the
   * rest.
   */
  private void endAfterGrace(long messages, Cause cause, String why, String report) {
    Thread.ofPlatform().daemon().start(() -> awaitGrace(messages, cause, why, report));
  }

  private void awaitGrace(long messages, Cause cause, String why, String report) {
    long deadline = System.nanoTime() + GRACE_NANOS;
    engine.lock();
    try {
      engine.drain();
      while (!connection.hasEnded()
          && !connection.hasCaughtUp(messages)
          && deadline - System.nanoTime() > 0) {
        engine.pause(GRACE_NAP_NANOS);
        engine.drain();
      }
    } finally {
      engine.unlock();
    }
    end(cause, why, report);
  }

  private void end(Cause cause, String why, String report) {
    engine.lock();
    try {
      socket = null;
      if (!connection.hasEnded()) {
        peersReport = report;
        connection.endAfterDraining(cause, why);
      } else if (awaitingSocket && cause != Cause.PEER_LOST) {
        connection.correctCause(cause, why);
      } else if (awaitingSocket) {
        peersReport = report;
      }
      awaitingSocket = false;
      engine.listReady(connection);
    } finally {
      engine.unlock();
    }
    owner.completionsArrived();
  }

  /**
   * Returns whether it is known how the connection ended, and works that out. The caller holds the
   * lock.
   */
  public boolean settleEnd() {
    if (disconnect == null && connection.hasEnded() && !awaitingSocket) {
      Ended ended = new Ended(connection.cause(), connection.explanation() + peersReport);
      disconnect = ended;
      ConnectionEvents.ended(engine.device(), peerName(), ended, connection.stats());
    }
    return disconnect != null;
  }

  /** Returns how the connection ended, once {@link #settleEnd} has returned true. */
  PindownException endAsFailure() {
    Disconnect end = Objects.requireNonNull(disconnect);
    if (setUpFailure != null) {
      return setUpFailure;
    }
    return new PindownException(
        end.cause() == Cause.CLOSED ? Reason.CLOSED : Reason.CONNECTION_LOST, end.message());
  }

  private String peerName() {
    Peer known = peer;
    return known == null ? "" : KnownPeer.format(known.socketAddress());
  }

  @Override
  public Optional<Disconnect> disconnection() {
    return locked(() -> settleEnd() ? Optional.ofNullable(disconnect) : Optional.empty());
  }

  /** Returns who is at the other end, if the connection was made through a listener. */
  public Optional<Peer> peer() {
    return Optional.ofNullable(peer);
  }

  /** Returns the counters. */
  public EndpointStats stats() {
    return locked(connection::stats);
  }

  /** Returns the driver's native handle. */
  public Optional<MemorySegment> nativeHandle() {
    return locked(() -> {
      if (connection.isClosed()) {
        throw new PindownException(
            Reason.CLOSED,
            "Cannot get the native handle: the endpoint is closed. Use an open one.");
      }
      return connection.nativeHandle();
    });
  }

  private <T> T locked(Supplier<T> read) {
    engine.lock();
    try {
      return read.get();
    } finally {
      engine.unlock();
    }
  }

  private record Ended(Cause cause, String message) implements Disconnect {}
}
