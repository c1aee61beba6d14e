package io.pindown;

import java.time.Duration;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletionStage;

/**
 * An operation in flight. A timeout or an interrupt cancels nothing: the buffer stays busy until
 * the transfer is done or its endpoint is closed.
 */
public interface Transfer {
  /**
   * Waits for the transfer, and returns the bytes moved. It polls for a moment, and then parks the
   * thread.
   *
   * @throws PindownException if it failed, the time ran out or the thread was interrupted, in which
   *     case the interrupt status stays set
   */
  long await(Duration timeout);

  /** Returns whether the transfer has succeeded or failed. */
  boolean isDone();

  /**
   * Returns the bytes moved; for a receive, the length of the message.
   *
   * @throws PindownException if the transfer failed or is not done
   */
  long bytes();

  /**
   * Returns the immediate data that a receive came with. If a write brought it, {@link #bytes()} is
   * 0 and the receive's buffer is untouched.
   *
   * @throws PindownException if the transfer failed or is not done
   */
  OptionalInt immediate();

  /**
   * Returns what {@link WorkCompletion#invalidatedKey()} does.
   *
   * @throws PindownException if the transfer failed or is not done
   */
  OptionalLong invalidatedKey();

  /**
   * Returns a stage that completes with the bytes moved. Callbacks run on a virtual thread, in no
   * set order, or on the caller's if the transfer is done; they may block and may close anything.
   */
  CompletionStage<Long> completion();
}
