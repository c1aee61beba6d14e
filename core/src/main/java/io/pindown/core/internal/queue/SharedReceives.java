package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.core.internal.region.Registration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The receives that all connections of a queue share. They complete in any order. One that a
 * connection takes moves to that connection's ring, so that it is handed out in order with the
 * connection's other completions. One that fails before that moves to connection 0.
 */
final class SharedReceives {
  private static final Failure CANCELLED =
      Failure.of(
          Reason.CONNECTION_LOST,
          "the shared receives were cancelled, because memory was freed under one or the queue failed. Post them again");

  /** The receives that the user has submitted and not yet been handed back. */
  int untaken;

  private final Queue queue;
  private final int depth;
  private Operation[] slots = {};
  private int[] free = {};
  private int freeCount;

  SharedReceives(Queue queue, int depth) {
    this.queue = queue;
    this.depth = depth;
  }

  /** Returns a free slot for {@link #submit}, or null if as many are posted as the queue holds. */
  @Nullable Operation nextSlot() {
    if (untaken >= depth) {
      return null;
    }
    if (freeCount == 0) {
      grow();
    }
    return slots[free[freeCount - 1]];
  }

  private void grow() {
    Operation[] larger = Arrays.copyOf(slots, Math.max(4, 2 * slots.length));
    int[] added = new int[larger.length];
    for (int slot = slots.length; slot < larger.length; slot++) {
      larger[slot] = new Operation();
      added[slot - slots.length] = slot;
    }
    free = added;
    freeCount = larger.length - slots.length;
    slots = larger;
  }

  /**
   * Posts the slot from {@link #nextSlot}.
   *
   * @throws PindownException if the driver refused it, and nothing has changed
   */
  void submit(Operation receive) {
    receive.cutReceive(queue.capabilities.maxMessageLength());
    receive.id = WorkIds.of(WorkIds.SHARED, true, free[freeCount - 1]);
    try {
      queue.driver.postSharedReceive(receive);
    } catch (PindownException e) {
      throw e;
    } catch (RuntimeException e) {
      queue.breakAll(Failure.of(e));
    }
    receive.postedPieces = 1;
    queue.needsFlush = true;
    freeCount--;
    untaken++;
  }

  /** Releases the regions of a receive that an Error kept from being posted. */
  void releaseUnposted() {
    queue.references.releaseUnposted(freeCount == 0 ? null : slots[free[freeCount - 1]]);
  }

  /** Moves a reported receive to a connection, and returns it; null if it is not posted. */
  @Nullable Operation moveTo(QueueConnection connection, int slot) {
    if (slot < 0 || slot >= slots.length || slots[slot].postedPieces == 0) {
      return null;
    }
    Operation receive = slots[slot];
    slots[slot] = connection.receives.adopt(receive, this);
    free[freeCount++] = slot;
    return receive;
  }

  /** Fails a receive that no connection has taken. */
  void fail(int slot, Failure why) {
    QueueConnection none = queue.connections.get(WorkIds.SHARED);
    Operation receive = none == null ? null : moveTo(none, slot);
    if (none != null && receive != null) {
      receive.fail(why);
      none.receives.advanceDone();
      none.markReady();
    }
  }

  /** Fails all that are posted. The driver has dropped them. */
  void failAll() {
    for (int slot = 0; slot < slots.length; slot++) {
      fail(slot, CANCELLED);
    }
  }

  boolean uses(Registration registration) {
    for (Operation receive : slots) {
      if (receive.postedPieces > 0 && receive.uses(registration)) {
        return true;
      }
    }
    return false;
  }
}
