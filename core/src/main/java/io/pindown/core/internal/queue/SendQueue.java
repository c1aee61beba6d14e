package io.pindown.core.internal.queue;

import io.pindown.EndpointOptions;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work.Opcode;

/**
 * Posts a connection's reads, writes, sends and atomic operations to the driver: in pieces that it
 * can take, as it has room, and so that they take effect in the order submitted.
 */
final class SendQueue extends OperationRing {
  private final int maxBuffers;
  private final boolean ordered;
  private Ordering ordering = Ordering.FULL;

  // Of the pieces in the device, those that read remotely, the sends, and those of writes with
  // immediate data.
  private int reading;
  private int sending;
  private int notifying;

  private boolean dropped;

  /** The heartbeat. It has no slot in the ring, so it takes none from the user. */
  private final Operation probe = new Operation();

  private boolean probing;

  SendQueue(int connection, EndpointOptions options, int maxBuffers) {
    super(connection, options.sendQueueDepth());
    this.maxBuffers = maxBuffers;
    ordered = options.ordered();
  }

  void limits(ConnectionLimits limits) {
    deviceDepth = limits.sendDepth();
    maxLength = limits.maxLength();
    ordering = limits.ordering();
  }

  @Override
  boolean postPiece(Operation operation, DriverConnection driver) {
    operation.cutPiece(maxLength, maxBuffers);
    boolean overtakes = reading > 0 && !operation.is(Opcode.READ);
    if (inDevice >= deviceDepth || mustWait(operation, overtakes)) {
      return false;
    }
    int piece = nextPiece;
    operation.id = WorkIds.of(connection, false, piece);
    operation.fenced = overtakes && ordering == Ordering.WITH_FENCE;
    driver.post(operation);
    if (operation.postedPieces++ == 0) {
      operation.firstPiece = piece;
    }
    nextPiece = piece + 1;
    count(operation, 1);
    if (operation.isLastPiece()) {
      posted++;
    } else {
      operation.skipPiece();
    }
    return true;
  }

  private boolean mustWait(Operation operation, boolean overtakes) {
    if (ordering != Ordering.SENDS_ONLY) {
      return overtakes && ordering == Ordering.EXCEPT_AFTER_READS;
    }
    // With no order on the wire, only work that cannot disturb what is in the device may join it.
    int others = inDevice - (probing ? 1 : 0);
    int own = operation.postedPieces - operation.donePieces;
    if (operation.is(Opcode.SEND)) {
      return (ordered || operation.hasImmediate()) ? others > sending : notifying > 0;
    }
    if (operation.hasImmediate()) {
      return others > 0;
    }
    return ordered ? others > own : notifying > (operation.carriesImmediate() ? own : 0);
  }

  private void count(Operation operation, int pieces) {
    inDevice += pieces;
    if (operation.readsRemotely()) {
      reading += pieces;
    } else if (operation.is(Opcode.SEND)) {
      sending += pieces;
    } else if (operation.carriesImmediate()) {
      notifying += pieces;
    }
  }

  /** Posts a heartbeat. All operations are done. */
  void postProbe(DriverConnection driver) {
    probe.reset(Opcode.PROBE);
    probe.cutPiece(maxLength, maxBuffers);
    probe.id = WorkIds.of(connection, false, nextPiece);
    driver.post(probe);
    probe.firstPiece = nextPiece++;
    inDevice++;
    probing = true;
  }

  /** Returns a number that changes when another operation or heartbeat becomes the oldest. */
  long firstInLine() {
    return probing ? 1L << 40 | Integer.toUnsignedLong(probe.firstPiece) : done;
  }

  boolean isProbing() {
    return probing;
  }

  boolean isProbe(int piece) {
    return probing && probe.firstPiece == piece;
  }

  private void probeSucceeded() {
    probing = false;
    inDevice--;
  }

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
    if (piece + 1 == nextPiece && !hasWaitingWork()) {
      // The last piece of all, so no operation need be looked at.
      done = submitted;
      inDevice = 0;
      reading = 0;
      sending = 0;
      notifying = 0;
      probing = false;
    } else {
      succeededPartWay(piece);
    }
  }

  private void succeededPartWay(int piece) {
    if (probing && piece - probe.firstPiece >= 0) {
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

  /** Returns whether a send, a write or an atomic operation has failed or is not done. */
  boolean dropsWork() {
    boolean drops = dropped;
    // Without order, a later success can have moved the position done past a failure.
    for (int position = taken; position != submitted; position++) {
      Operation operation = at(position);
      boolean unfinished = position - done >= 0 && !operation.done;
      drops |= (operation.failed || unfinished) && !operation.is(Opcode.READ);
    }
    return drops;
  }

  /** Returns how many sends and writes with immediate data succeeded, and are not yet taken. */
  long untakenMessages() {
    long messages = 0;
    for (int position = taken; position != done; position++) {
      messages += at(position).isMessage() && !at(position).failed ? 1 : 0;
    }
    return messages;
  }

  @Override
  void failTheRest() {
    dropped = dropsWork();
    super.failTheRest();
  }

  @Override
  String explainWait(int position) {
    String forReceive = "the peer to post a receive.";
    for (int earlier = done; earlier != position; earlier++) {
      if (at(earlier).isMessage() && !at(earlier).done) {
        return "It waits behind a %s, which may be waiting for %s"
            .formatted(at(earlier).describe(), forReceive);
      }
    }
    if (position != done) {
      return "It waits behind a %s, which the peer has not answered."
          .formatted(at(done).describe());
    }
    return at(position).isMessage()
        ? "It may be waiting for " + forReceive
        : "The peer has not answered it.";
  }
}
