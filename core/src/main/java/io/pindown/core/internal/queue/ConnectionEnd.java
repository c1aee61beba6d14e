package io.pindown.core.internal.queue;

import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.EndpointStats;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.connect.ControlSocket;
import io.pindown.spi.Work.Opcode;
import io.pindown.spi.connect.KnownPeer;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How one connection ends, and the messages for its failed work. The device and the peer's goodbye
 * report an end independently and in either order, so the cause is worked out from both.
 */
@SuppressWarnings("ReferenceEquality")
final class ConnectionEnd {
  /** Who is at the other end, if the connection was made through a listener. */
  volatile @Nullable Peer peer;

  /** Where the goodbye goes, until it has been sent. */
  @Nullable ControlSocket socket;

  /** How many receives have succeeded. */
  long messagesIn;

  private final String device;

  /** What broke the connection first. */
  private @Nullable Failure failure;

  /** The message of the operation that broke the connection, if one did. */
  private @Nullable String culprit;

  // What the peer has said of its own end.
  private @Nullable Failure peersEnd;
  private long peersMessages;
  private String peersReport = "";

  /** The socket, while the device has lost the peer and it has yet to tell a close from a crash. */
  private @Nullable ControlSocket awaitedSocket;

  private @Nullable Disconnect disconnect;

  ConnectionEnd(String device) {
    this.device = device;
  }

  boolean isBroken() {
    return failure != null;
  }

  /** Returns whether we closed the connection while it still worked. */
  boolean isOurClose() {
    return failure == Failure.CLOSED;
  }

  void breakWith(Failure why, @Nullable Operation operation) {
    failure = why;
    culprit = operation == null ? null : explain(operation, why);
  }

  /** Notes how the peer's end ended, and how many of its messages had succeeded by then. */
  void peerEnded(Failure how, long messages, String report) {
    if (peersEnd == null) {
      peersEnd = how;
      peersMessages = messages;
      peersReport = report;
    }
    awaitedSocket = null;
  }

  @Nullable Failure peersEnd() {
    return peersEnd;
  }

  boolean hasPeersMessages() {
    return messagesIn >= peersMessages;
  }

  /** Tells the peer through the control socket, if there is one, that our end has ended. */
  void tellPeer(long messagesOut, boolean dropped) {
    ControlSocket control = socket;
    if (control == null) {
      return;
    }
    if (isOurClose()) {
      control.sayGoodbye(messagesOut, dropped);
    } else {
      boolean awaits = peersEnd == null && verdict().cause() == Cause.PEER_LOST;
      control.reportBreak(explanation(), awaits);
      awaitedSocket = awaits ? control : null;
    }
    socket = null;
  }

  /** Closes the socket if the cause was still waiting for it, and returns whether it was. */
  boolean stopAwaitingSocket() {
    ControlSocket control = awaitedSocket;
    if (control != null) {
      control.readAndClose();
      awaitedSocket = null;
    }
    return control != null;
  }

  /** A goodbye explains why the device lost the peer. An orderly one needs all its messages. */
  Failure verdict() {
    Failure own = Objects.requireNonNullElse(failure, Failure.CLOSED);
    Failure peers = peersEnd;
    boolean saidGoodbye = peers == Failure.PEER_CLOSED || peers == Failure.PEER_ABORTED;
    if (peers == null || !saidGoodbye || (own != peers && own.cause() != Cause.PEER_LOST)) {
      return own;
    }
    return peers == Failure.PEER_CLOSED && !hasPeersMessages() ? Failure.MESSAGES_LOST : peers;
  }

  /** Returns how a connection that has ended did so, or null if that is not yet known. */
  @Nullable Disconnect settle(Supplier<EndpointStats> stats) {
    if (disconnect == null && awaitedSocket == null) {
      Cause cause = verdict().cause();
      disconnect = new Ended(cause, explanation() + (cause == Cause.PEER_LOST ? peersReport : ""));
      ConnectionEvents.ended(device, peerName(), disconnect, stats.get());
    }
    return disconnect;
  }

  PindownException lost() {
    return new PindownException(Reason.CONNECTION_LOST, explanation());
  }

  /** Returns a settled end as the failure of a completion. */
  PindownException asFailure(Disconnect end) {
    Reason reason = end.cause() == Cause.CLOSED ? Reason.CLOSED : Reason.CONNECTION_LOST;
    return verdict().toException(reason, end.message());
  }

  PindownException failureOf(Operation operation) {
    Failure own = operation.failure;
    if (own != null) {
      return own.toException(own.reason(), explain(operation, own));
    }
    if (isOurClose()) {
      return Refusals.of(
          Reason.CLOSED, operation.opcode(), operation.bytes(), "the endpoint was closed first.");
    }
    return verdict()
        .toException(
            Reason.CONNECTION_LOST,
            "A %s %s failed: the connection is broken. %s Connect a new pair of endpoints."
                .formatted(operation.describe(), where(), explanation()));
  }

  private String explain(Operation operation, Failure why) {
    boolean remote = !operation.is(Opcode.SEND) && !operation.is(Opcode.RECEIVE);
    String key =
        remote && why.reason() == Reason.ACCESS_DENIED
            ? " with key 0x%x at address 0x%x"
                .formatted(operation.remoteKey(), operation.remoteStart())
            : "";
    return "A %s %s%s failed: %s.".formatted(operation.describe(), where(), key, why.why());
  }

  /** Returns what broke the connection, in sentences. */
  String explanation() {
    Failure why = verdict();
    return culprit != null && why == failure
        ? culprit
        : "The connection %s ended: %s.".formatted(where(), why.why());
  }

  /** Returns the device and the peer, such as "on mlx5_0 to 10.0.0.2:7471". */
  String where() {
    return peer == null ? "on " + device : "on " + device + " to " + peerName();
  }

  String peerName() {
    Peer known = peer;
    return known == null ? "" : KnownPeer.format(known.socketAddress());
  }

  private record Ended(Cause cause, String message) implements Disconnect {}
}
