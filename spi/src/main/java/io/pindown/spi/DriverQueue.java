package io.pindown.spi;

import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.util.Optional;

/**
 * A completion queue and its connections: all that a driver supplies to move data. Checks, holds on
 * regions, splitting, ordering, queue depths, heartbeats and the progress thread are done above it,
 * once for all drivers. It owns no thread.
 *
 * <p>Calls on one queue and its connections never overlap, though they come from any thread, so the
 * driver needs a lock only for what its queues share, or its peers or keys touch. The one exception
 * is {@link DriverConnection#connect}. No call may wait for a peer. {@link DriverConnection#post},
 * {@link #flush} and {@link #poll} are the hot path, and should allocate nothing.
 */
public interface DriverQueue extends AutoCloseable {
  /**
   * Creates an unconnected connection.
   *
   * @param number what to call it in reports to the {@link CompletionSink}. It is below
   *     2<sup>24</sup>, and is given again once the connection has been closed.
   */
  DriverConnection newConnection(int number, EndpointOptions options);

  /**
   * Posts a receive that any connection of this queue may take. It is called only on a queue with
   * {@link QueueRequest#sharedReceiveDepth()}, and within that depth. Exceptions mean what they do
   * in {@link DriverConnection#post}. The receive stays posted until it is reported, also when a
   * connection that had begun to fill it is closed.
   */
  default void postSharedReceive(Work work) {
    throw new PindownException(Reason.UNSUPPORTED, "This device has no shared receives.");
  }

  /**
   * Drops every shared receive without reporting it. All connections have been closed. On return
   * the device touches none of those buffers, and the queue takes new connections and receives.
   */
  default void cancelSharedReceives() {}

  /**
   * Hands the device whatever the driver has gathered from posts. A failure goes to the next poll.
   */
  void flush();

  /**
   * Reports one batch of what has completed, without waiting, and does any work that the device
   * needs of the CPU. An exception breaks every connection of the queue.
   *
   * @return whether it found anything. False means that the queue was empty.
   */
  boolean poll(CompletionSink sink);

  /**
   * Asks for one call of {@link QueueRequest#onReady()} as soon as {@link #poll} has something to
   * do. Pindown polls once more after this, so what completed earlier need not cause the call. A
   * needless call does no harm.
   *
   * @return false if the queue cannot promise that call now, in which case it is polled again
   *     within a few milliseconds. A device that has no way to signal always returns false.
   */
  boolean arm();

  /**
   * Returns what a thread must wait in for {@link QueueRequest#onReady()} to be called, or nothing
   * if the driver calls it by itself. The queues of a device should return the same object.
   */
  default Optional<EventSource> eventSource() {
    return Optional.empty();
  }

  /** Destroys the queue, whose connections have been closed, and drops its shared receives. */
  @Override
  void close();
}
