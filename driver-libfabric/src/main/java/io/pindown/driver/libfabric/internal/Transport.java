package io.pindown.driver.libfabric.internal;

import io.pindown.ffi.internal.fabric.FiCompletionQueue;
import io.pindown.ffi.internal.fabric.FiQueue;
import java.util.List;

/**
 * Gives the connections of one queue their endpoints. It is all that differs between connected and
 * datagram providers. The queue calls it with its lock.
 */
interface Transport extends AutoCloseable {
  FiCompletionQueue completions();

  /** Returns the queues that have a descriptor, of which the completion queue is the first. */
  List<FiQueue> waitableQueues();

  /** Returns whether the completion queue has a descriptor. */
  boolean signals();

  /** Returns a new connection's address. */
  FabricAddress open(FabricConnection connection);

  /** Starts the connection's link, now or in a later {@link #progress}, or else ends it. */
  void connect(FabricConnection connection, FabricAddress peer);

  /** Closes the connection's endpoints, after which the provider touches none of its buffers. */
  void release(FabricConnection connection);

  /**
   * Sets connections up, and ends those whose peer has gone.
   *
   * @param drained whether the completion queue has just been found empty
   * @param readEvents whether to look for events although none is expected
   * @return whether it found anything
   */
  boolean progress(boolean drained, boolean readEvents);

  /** Returns whether {@link #progress} has something to do that no descriptor will signal. */
  boolean hasWork();

  @Override
  void close();
}
