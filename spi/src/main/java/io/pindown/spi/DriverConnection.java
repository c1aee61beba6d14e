package io.pindown.spi;

import io.pindown.EndpointAddress;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.util.Optional;

/** One reliable connection of a {@link DriverQueue}, which gives the threading rules. */
public interface DriverConnection extends AutoCloseable {
  /** Returns what the peer connects to. */
  EndpointAddress address();

  /**
   * Returns what a peer connects to that has reached this host at this IP address. Pindown's own
   * handshake calls it before {@link #connect} and under the same rules, so that a device with
   * several addresses can choose the one that works.
   */
  default EndpointAddress address(InetAddress reached) {
    return address();
  }

  /**
   * Connects, once. An address of another driver is {@code INVALID_ARGUMENT}. After any exception
   * it may be called again, so if it got half-way, report the connection as broken at the next
   * poll.
   *
   * <p>It may wait briefly, as for a neighbour lookup, but not for the peer to connect. Because it
   * may wait, it runs at the same time as other calls on the queue and its other connections. No
   * call is made on this connection meanwhile.
   */
  void connect(EndpointAddress peer);

  /**
   * Returns the limits. Pindown asks after it creates the connection, and again after it connects.
   */
  ConnectionLimits limits();

  /**
   * Starts the work, or gathers it until {@link DriverQueue#flush}. It is within the {@link
   * #limits} and the device's capabilities, and before {@link #connect} it is a receive. Copy what
   * is needed: the object is reused when this returns.
   *
   * <p>A send, or a write with immediate data, that finds no receive waits for one for as long as
   * the peer lives, and holds up what was posted after it.
   *
   * @throws io.pindown.PindownException if the work was refused and nothing has changed. Any other
   *     exception breaks the connection.
   */
  void post(Work work);

  /**
   * Returns whether the peer can take a {@link Work.Opcode#PROBE}. Pindown asks after it connects.
   * If not, the connection has no heartbeat, whatever the options say.
   */
  default boolean takesProbes() {
    return true;
  }

  /**
   * Tells the peer that the application is closing this connection, if the driver set it up itself.
   * The peer's driver reports that with {@link CompletionSink#peerClosed}. {@link #close} follows
   * at once. It is not called for a connection that broke.
   *
   * @param dropped whether a send, a write or an atomic operation had not succeeded
   */
  default void goodbye(boolean dropped) {}

  /** Returns the native library's handle for the connection, if there is one. */
  default Optional<MemorySegment> nativeHandle() {
    return Optional.empty();
  }

  /**
   * Destroys the connection without waiting for the peer. It is also how Pindown ends one that has
   * failed, or whose memory is about to be freed. On return neither the device nor a later poll
   * touches the buffers of its work. That work need not be reported, and no later report names the
   * connection, except one of a shared receive that failed.
   *
   * <p>After an {@link Error} it is called again, and the buffers stay in use until it has
   * returned.
   */
  @Override
  void close();
}
