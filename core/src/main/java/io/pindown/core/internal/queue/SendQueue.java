package io.pindown.core.internal.queue;

import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work.Opcode;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Feeds a connection's reads, writes, sends and atomic operations to the driver: in pieces that it
 * can take, as it has room, and so that they take effect in the order submitted.
 */
final class SendQueue extends OperationRing {
  private final int connection;
  private final DriverConnection driver;
  private final int maxBuffers;
  private int depth;
  private long maxLength;
  private Ordering ordering = Ordering.FULL;

  // Of the pieces in the device, those that read remotely, and the sends.
  private int reading;
  private int sending;

  /** The heartbeat. It has no slot in the ring, so it takes none from the user. */
  private @Nullable Operation probe;

  private boolean probing;

  /** What a handshake waits on for its probe. */
  @Nullable CompletableFuture<Void> probeAnswer;

  SendQueue(int connection, DriverConnection driver, int maxBuffers) {
    this.connection = connection;
    this.driver = driver;
    this.maxBuffers = maxBuffers;
  }

  void setLimits(ConnectionLimits limits) {
    depth = limits.sendDepth();
    maxLength = limits.maxLength();
    ordering = limits.ordering();
  }

  boolean isIdle() {
    return done == submitted && !probing;
  }

  boolean hasWaitingWork() {
    return posted != submitted;
  }

  /**
   * Returns whether a new operation is the usual kind: one piece, for which the device has room,
   * and which has to wait for nothing.
   */
  boolean takesWhole(Operation operation) {
    return !operation.is(Opcode.RECEIVE)
        && operation.fits(maxLength, maxBuffers)
        && inDevice < depth
        && !hasWaitingWork()
        && (ordering == Ordering.FULL
            || (ordering != Ordering.SENDS_ONLY && (reading == 0 || operation.is(Opcode.READ))));
  }

  /**
   * Submits and posts an operation that {@link #takesWhole} has allowed. If the driver throws,
   * nothing has changed.
   */
  void submitWhole(Operation operation) {
    int piece = nextPiece;
    operation.cutWhole();
    operation.label(WorkIds.of(connection, false, piece), false);
    driver.post(operation);
    operation.firstPiece = piece;
    operation.postedPieces = 1;
    nextPiece = piece + 1;
    posted = ++submitted;
    count(operation, 1);
  }

  /**
   * Posts the next piece, and returns false if it has to wait. If the driver throws, nothing has
   * changed.
   */
  boolean postPiece() {
    if (inDevice >= depth) {
      return false;
    }
    Operation operation = at(posted);
    operation.cutPiece(maxLength, maxBuffers);
    boolean overtakes = reading > 0 && !operation.is(Opcode.READ);
    if (ordering == Ordering.SENDS_ONLY
        ? mustWait(operation)
        : overtakes && ordering == Ordering.EXCEPT_AFTER_READS) {
      return false;
    }
    operation.label(
        WorkIds.of(connection, false, nextPiece), overtakes && ordering == Ordering.WITH_FENCE);
    driver.post(operation);
    if (operation.postedPieces++ == 0) {
      operation.firstPiece = nextPiece;
    }
    nextPiece++;
    count(operation, 1);
    if (operation.isLastPiece()) {
      posted++;
    } else {
      operation.skipPiece();
    }
    return true;
  }

  /** With no order on the wire, only work that cannot disturb what is in the device may join it. */
  private boolean mustWait(Operation operation) {
    int others = inDevice - (probing ? 1 : 0);
    if (operation.is(Opcode.SEND)) {
      return others > sending;
    }
    if (operation.is(Opcode.READ)) {
      return others > reading || (others > 0 && !at(done).is(Opcode.READ));
    }
    return others > (operation.hasImmediate() ? 0 : operation.postedPieces - operation.donePieces);
  }

  private void count(Operation operation, int pieces) {
    inDevice += pieces;
    if (operation.readsRemotely()) {
      reading += pieces;
    } else if (operation.is(Opcode.SEND)) {
      sending += pieces;
    }
  }

  /** Posts a heartbeat. The queue is idle. */
  void postProbe() {
    if (probe == null) {
      probe = new Operation();
    }
    probe.reset(Opcode.PROBE);
    probe.cutPiece(maxLength, maxBuffers);
    probe.label(WorkIds.of(connection, false, nextPiece), false);
    driver.post(probe);
    probe.firstPiece = nextPiece++;
    inDevice++;
    probing = true;
  }

  /** Returns whether the piece is the heartbeat that is in the device. */
  boolean isProbe(int piece) {
    return probing && probe != null && probe.firstPiece == piece;
  }

  private void probeSucceeded() {
    probing = false;
    inDevice--;
    if (probeAnswer != null) {
      probeAnswer.complete(null);
      probeAnswer = null;
    }
  }

  /** Notes that one piece succeeded. */
  void succeeded(int piece) {
    if (isProbe(piece)) {
      probeSucceeded();
      return;
    }
    Operation operation = ownerOf(piece);
    if (operation != null) {
      operation.donePieces++;
      count(operation, -1);
      boolean partlyPosted = hasWaitingWork() && at(posted).equals(operation);
      operation.done = !partlyPosted && operation.donePieces == operation.postedPieces;
      advanceDone();
    }
  }

  /** Notes that a piece succeeded, and so did all before it. */
  void succeededThrough(int piece) {
    if (piece + 1 == nextPiece && !hasWaitingWork() && !probing) {
      // The usual case: the last piece of all, so no operation need be looked at.
      done = submitted;
      inDevice = 0;
      reading = 0;
      sending = 0;
    } else {
      succeededPartWay(piece);
    }
  }

  private void succeededPartWay(int piece) {
    if (probing && probe != null && piece - probe.firstPiece >= 0) {
      probeSucceeded();
    }
    while (done != submitted) {
      Operation operation = at(done);
      if (!operation.done) {
        int through = Math.min(piece - operation.firstPiece + 1, operation.postedPieces);
        if (through <= operation.donePieces) {
          return;
        }
        count(operation, operation.donePieces - through);
        operation.donePieces = through;
        if (through < operation.postedPieces || done == posted) {
          return;
        }
        operation.done = true;
      } else if (done == posted) {
        return;
      }
      done++;
    }
  }
}
