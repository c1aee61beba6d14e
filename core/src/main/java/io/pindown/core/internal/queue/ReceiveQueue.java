package io.pindown.core.internal.queue;

import io.pindown.EndpointOptions;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.DriverConnection;
import io.pindown.spi.Work.Opcode;
import org.jspecify.annotations.Nullable;

/** A connection's receives: its own, or the shared ones that it has taken. */
final class ReceiveQueue extends OperationRing {
  /** Where the receives came from, if they are shared. */
  private @Nullable SharedReceives shared;

  ReceiveQueue(int connection, EndpointOptions options) {
    super(connection, options.receiveQueueDepth());
  }

  void limits(ConnectionLimits limits) {
    deviceDepth = limits.receiveDepth();
    maxLength = limits.maxLength();
  }

  @Override
  boolean postPiece(Operation operation, DriverConnection driver) {
    if (inDevice >= deviceDepth) {
      return false;
    }
    operation.cutReceive(maxLength);
    operation.id = WorkIds.of(connection, true, nextPiece);
    driver.post(operation);
    operation.firstPiece = nextPiece++;
    operation.postedPieces = 1;
    inDevice++;
    posted++;
    return true;
  }

  @Override
  String explainWait(int position) {
    return position == done
        ? "It waits for the peer's send."
        : "It waits behind %d older receives, each of which waits for a send of the peer's."
            .formatted(position - done);
  }

  /** Appends a shared receive, and returns a free slot in its place. */
  Operation adopt(Operation receive, SharedReceives from) {
    Operation free = nextSlot();
    free.reset(Opcode.RECEIVE);
    shared = from;
    slots[submitted++ & (slots.length - 1)] = receive;
    posted = submitted;
    return free;
  }

  @Override
  void take(Operation operation) {
    super.take(operation);
    if (shared != null) {
      shared.untaken--;
    }
  }
}
