package io.pindown.core.internal.queue;

import org.jspecify.annotations.Nullable;

/**
 * The operations of one direction of a connection, oldest first. Four positions, which only rise
 * and may wrap around, divide it: {@code taken <= done <= posted <= submitted}. It starts small,
 * and its slots are reused.
 */
class OperationRing {
  private Operation[] slots = {new Operation()};

  /** One less than the number of slots, which is a power of two. */
  private int mask;

  /** The oldest operation that the owner has not taken. */
  int taken;

  /** The oldest operation that is not done. Later ones may be, and wait here for their turn. */
  int done;

  /** The oldest operation that the driver does not have in full. */
  int posted;

  /** Where the next operation goes. */
  int submitted;

  /** The pieces that the driver has and has not reported. */
  int inDevice;

  /** The sequence number of the next piece. */
  int nextPiece;

  Operation at(int position) {
    return slots[position & mask];
  }

  int size() {
    return submitted - taken;
  }

  /** Returns the slot at {@link #submitted}. */
  Operation nextSlot() {
    if (size() > mask) {
      grow();
    }
    return at(submitted);
  }

  /** Appends an operation that has a slot elsewhere, and returns a free slot in its place. */
  Operation exchange(Operation operation) {
    Operation free = nextSlot();
    slots[submitted++ & mask] = operation;
    posted = submitted;
    return free;
  }

  private void grow() {
    Operation[] larger = new Operation[slots.length * 2];
    for (int index = 0; index < larger.length; index++) {
      int position = taken + index;
      larger[position & (larger.length - 1)] =
          index < slots.length ? at(position) : new Operation();
    }
    slots = larger;
    mask = larger.length - 1;
  }

  /**
   * Returns the operation that has this piece in the device, or null. It is nearly always the
   * oldest.
   */
  @Nullable Operation ownerOf(int piece) {
    for (int position = done; position != submitted; position++) {
      Operation operation = at(position);
      if (Integer.compareUnsigned(piece - operation.firstPiece, operation.postedPieces) < 0) {
        return operation.done ? null : operation;
      }
    }
    return null;
  }

  /** Returns whether an operation that is not done has a buffer with this tag. */
  boolean uses(int tag) {
    for (int position = done; position != submitted; position++) {
      if (at(position).uses(tag)) {
        return true;
      }
    }
    return false;
  }

  /** Moves {@link #done} past what is done. */
  void advanceDone() {
    while (done != posted && at(done).done) {
      done++;
    }
  }

  /** Fails all that is not done. */
  void failTheRest() {
    for (; done != submitted; done++) {
      if (!at(done).done) {
        at(done).fail(null);
      }
    }
    posted = submitted;
    inDevice = 0;
  }
}
