package io.pindown.core.internal.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.DriverQueue;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The receives that all connections of a queue share. They complete in any order. One that a
 * connection takes moves to that connection's ring, so that it is delivered in order with the
 * connection's other news. The caller holds the engine's lock.
 */
public final class SharedReceives {
  private static final Failure CANCELLED =
      new Failure(
          Reason.CONNECTION_LOST,
          "the shared receives were cancelled, because memory was freed under one or the device failed. Post them again",
          null);

  private final QueueEngine engine;
  private final DriverQueue driver;
  private final int depth;
  private final long maxLength;
  private final List<Operation> slots = new ArrayList<>();

  /** The receives that failed with no connection to blame. */
  private final OperationRing failed = new OperationRing();

  private int[] free = new int[0];
  private int freeCount;

  /** The receives that the owner has submitted and not taken back. */
  private int untaken;

  SharedReceives(QueueEngine engine, DriverQueue driver, int depth, long maxLength) {
    this.engine = engine;
    this.driver = driver;
    this.depth = depth;
    this.maxLength = maxLength;
  }

  /** Returns whether one more may be submitted. */
  public boolean hasRoom() {
    return untaken < depth;
  }

  /** Returns an empty slot. Nothing changes until it is filled and given to {@link #submit}. */
  public Operation prepare() {
    if (freeCount == 0) {
      if (free.length == slots.size()) {
        free = new int[Math.max(4, 2 * free.length)];
      }
      slots.add(new Operation());
      free[freeCount++] = slots.size() - 1;
    }
    Operation operation = slots.get(free[freeCount - 1]);
    operation.reset(Opcode.RECEIVE);
    return operation;
  }

  /**
   * Posts the slot from {@link #prepare}.
   *
   * @throws PindownException if it was refused, and nothing has changed. Nothing else is thrown.
   */
  public void submit(Operation operation) {
    operation.cutReceive(maxLength);
    operation.label(WorkIds.of(WorkIds.SHARED, true, free[freeCount - 1]), false);
    try {
      driver.postSharedReceive(operation);
    } catch (PindownException e) {
      throw e;
    } catch (Throwable e) {
      engine.breakAll(Failure.of(e));
    }
    operation.postedPieces = 1;
    engine.needsFlush = true;
    freeCount--;
    untaken++;
  }

  /**
   * Moves a receive that the driver has reported to a ring, and returns it; null if it is not
   * posted.
   */
  @Nullable Operation moveTo(OperationRing ring, int slot) {
    if (slot < 0 || slot >= slots.size() || slots.get(slot).postedPieces == 0) {
      return null;
    }
    Operation operation = slots.get(slot);
    Operation spare = ring.exchange(operation);
    spare.reset(Opcode.RECEIVE);
    slots.set(slot, spare);
    free[freeCount++] = slot;
    return operation;
  }

  /** Fails a receive that no connection had taken. */
  void fail(int slot, Failure why) {
    Operation operation = moveTo(failed, slot);
    if (operation != null) {
      operation.fail(why);
      failed.advanceDone();
    }
  }

  /** Fails all that are posted. The driver has dropped them. */
  void failAll() {
    for (int slot = 0; slot < slots.size(); slot++) {
      fail(slot, CANCELLED);
    }
  }

  /** Returns whether a posted receive has a buffer with this tag. */
  public boolean uses(int tag) {
    for (Operation operation : slots) {
      if (operation.postedPieces > 0 && operation.uses(tag)) {
        return true;
      }
    }
    return false;
  }

  /**
   * Returns the next receive that failed with no connection, or null. It stays until {@link
   * #takeFailed}.
   */
  public @Nullable Operation peekFailed() {
    return failed.taken == failed.done ? null : failed.at(failed.taken);
  }

  /** Frees the slot of the receive from {@link #peekFailed}. */
  public void takeFailed() {
    failed.taken++;
    taken();
  }

  void taken() {
    untaken--;
  }

  /** Explains why the receive from {@link #peekFailed} failed. */
  public PindownException failureOf(Operation operation) {
    Failure why = Objects.requireNonNullElse(operation.failure, CANCELLED);
    return why.toException(
        "A shared %s on %s failed: %s.".formatted(operation.describe(), engine.device, why.why()));
  }
}
