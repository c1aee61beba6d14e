package io.pindown.core.internal.queue;

import io.pindown.core.internal.region.Registration;
import io.pindown.spi.DriverConnection;
import org.jspecify.annotations.Nullable;

/**
 * The operations of one direction of a connection, oldest first. Four positions, which only rise
 * and may wrap around, divide it: {@code taken <= done <= posted <= submitted}. It starts small,
 * and its slots are reused.
 */
abstract class OperationRing {
  /** The number of the connection. */
  final int connection;

  /** The most operations that the user may have submitted and not yet taken. */
  final int depth;

  /** The oldest operation that has not been handed out. */
  int taken;

  /** The oldest operation that is not done. Later ones may be, and wait here for their turn. */
  int done;

  /** The oldest operation that the driver does not have in full. */
  int posted;

  /** Where the next operation goes. */
  int submitted;

  /** The pieces that the driver has and has not reported, and the most that it takes. */
  int inDevice;

  int deviceDepth;

  /** The most bytes of a piece. */
  long maxLength;

  /** The sequence number of the next piece. */
  int nextPiece;

  /** Their number is a power of two. */
  Operation[] slots = {new Operation()};

  OperationRing(int connection, int depth) {
    this.connection = connection;
    this.depth = depth;
  }

  /**
   * Posts the next piece of the oldest waiting operation, and returns false if it has to wait. If
   * the driver throws, nothing has changed.
   */
  abstract boolean postPiece(Operation operation, DriverConnection driver);

  final void postWaiting(DriverConnection driver) {
    boolean more = true;
    while (more && hasWaitingWork()) {
      more = postPiece(at(posted), driver);
    }
  }

  /** Says in a sentence what the operation at this position, which is not done, is waiting for. */
  abstract String explainWait(int position);

  final Operation at(int position) {
    Operation[] all = slots;
    return all[position & (all.length - 1)];
  }

  final int size() {
    return submitted - taken;
  }

  final boolean hasRoom() {
    return size() < depth;
  }

  final boolean hasWaitingWork() {
    return posted != submitted;
  }

  final boolean isDone() {
    return done == submitted;
  }

  /** Returns the slot at {@link #submitted}. */
  final Operation nextSlot() {
    if (size() == slots.length) {
      grow();
    }
    return at(submitted);
  }

  /** Returns the slot at {@link #submitted}, or null if the ring would have to grow first. */
  final @Nullable Operation spare() {
    return size() == slots.length ? null : at(submitted);
  }

  private void grow() {
    Operation[] larger = new Operation[slots.length * 2];
    for (int index = 0; index < larger.length; index++) {
      int position = taken + index;
      larger[position & (larger.length - 1)] =
          index < slots.length ? at(position) : new Operation();
    }
    slots = larger;
  }

  /** Returns the oldest operation if it is done, or else null. It stays until {@link #take}. */
  final @Nullable Operation peek() {
    return taken == done ? null : at(taken);
  }

  /** Frees the slot of the operation from {@link #peek}. */
  void take(Operation operation) {
    operation.clear();
    taken++;
  }

  /** Returns the operation that has this piece in the device, or null. It is mostly the oldest. */
  final @Nullable Operation ownerOf(int piece) {
    for (int position = done; position != submitted; position++) {
      Operation operation = at(position);
      if (Integer.compareUnsigned(piece - operation.firstPiece, operation.postedPieces) < 0) {
        return operation.done ? null : operation;
      }
    }
    return null;
  }

  final boolean uses(Registration registration) {
    for (int position = done; position != submitted; position++) {
      if (at(position).uses(registration)) {
        return true;
      }
    }
    return false;
  }

  final void advanceDone() {
    while (done != posted && at(done).done) {
      done++;
    }
  }

  void failTheRest() {
    posted = submitted;
    inDevice = 0;
    for (; done != submitted; done++) {
      if (!at(done).done) {
        at(done).fail(null);
      }
    }
  }
}
