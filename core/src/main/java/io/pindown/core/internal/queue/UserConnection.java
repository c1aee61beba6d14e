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
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A connection as its user, its handshake and its control socket call it: from any thread, and
 * without the queue's lock. {@link QueueEndpoint} and {@link PolledConnection} add the two forms of
 * the API.
 */
abstract class UserConnection extends QueueConnection implements Connectable {
  /** How long work in flight may still finish after the peer has reported its end. */
  private static final long GRACE_NANOS = 500_000_000;

  private @Nullable EndpointAddress address;

  UserConnection(Queue queue, int number, EndpointOptions options) {
    super(queue, number, options);
  }

  /** Runs under the lock when a handshake has succeeded; see {@link #established}. */
  void onEstablished(@Nullable Runnable onReported) {}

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

  @Override
  public final Future<?> probe() {
    CompletableFuture<Void> answer = new CompletableFuture<>();
    queue.update(() -> {
      postProbe();
      if (!sends.isProbing()) {
        answer.completeExceptionally(end.lost());
      }
      probeAnswer = answer;
      queue.flush();
      answerProbe();
      queue.progress.arm();
    });
    return answer;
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

  @Override
  public final Optional<Disconnect> disconnection() {
    return queue.locked(() -> Optional.ofNullable(disconnect()));
  }

  public final Optional<Peer> peer() {
    return Optional.ofNullable(end.peer);
  }

  public EndpointStats stats() {
    return queue.locked(this::snapshot);
  }

  public final Optional<MemorySegment> nativeHandle() {
    return queue.locked(() -> {
      awaitStep();
      return end.isBroken() && !closed
          ? Optional.empty()
          : requireDriver("get the native handle").nativeHandle();
    });
  }
}
