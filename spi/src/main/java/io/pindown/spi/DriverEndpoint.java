package io.pindown.spi;

import io.pindown.EndpointAddress;
import io.pindown.EndpointOptions;
import io.pindown.spi.internal.queue.EndpointOverQueue;

/**
 * One reliable connection, as a driver with no {@link DriverQueue} implements it. It has only
 * reads, writes, sends and receives, and the driver makes progress by itself. The core keeps within
 * the queue depths, and posts only receives before {@link #connect}.
 */
public interface DriverEndpoint extends AutoCloseable {
  /** Returns an endpoint made of a {@linkplain DriverDomain#newQueue queue} of this domain. */
  static DriverEndpoint overQueue(DriverDomain domain, EndpointOptions options) {
    return EndpointOverQueue.open(domain, options);
  }

  /** Returns what the peer connects to. */
  EndpointAddress address();

  /** Connects; an address of another driver is {@code INVALID_ARGUMENT} and changes nothing. */
  void connect(EndpointAddress peer);

  /**
   * Starts a transfer. Either this throws and nothing was posted, or the completion is called
   * exactly once, perhaps before this returns. Reads, writes and sends run in the order posted. A
   * read or write above the largest message is split. A failure breaks the connection, as {@link
   * #abort} does.
   */
  void post(WorkRequest request, Completion completion);

  /**
   * Breaks the connection without waiting for the peer. No posted transfer starts after this, and
   * each, like any posted later, soon fails with {@code CONNECTION_LOST}.
   */
  void abort();

  /**
   * Destroys the connection. On return the device touches no buffer of its transfers. Their
   * completions need not be called: the core fails those that were not.
   */
  @Override
  void close();
}
