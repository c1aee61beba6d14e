package io.pindown;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/**
 * Many connections, served by one thread that posts operations and polls for their completions. It
 * is the fast way to move data: nothing is allocated for an operation. {@link Endpoint} is the easy
 * way.
 *
 * <p>One thread at a time uses a queue and its connections. Any thread may call {@link #wakeUp} and
 * {@link #close}, create a connection, and post receives on it until it connects. Whoever created
 * the queue closes it, which closes its connections and listeners.
 *
 * <p>Pindown implements this; applications only mock it.
 */
public interface WorkQueue extends AutoCloseable {
  /** Creates an unconnected connection with the default options, which the caller closes. */
  default Connection newConnection() {
    return newConnection(EndpointOptions.defaults());
  }

  /** Creates an unconnected connection, which the caller closes. */
  Connection newConnection(EndpointOptions options);

  /** Connects to a listener with the default options. */
  default Connection connect(InetSocketAddress listener, Duration timeout) {
    return connect(listener, timeout, ConnectOptions.defaults());
  }

  /**
   * Connects to a listener, as {@link Domain#connect(InetSocketAddress, Duration, ConnectOptions)}
   * does. The caller closes the connection.
   */
  Connection connect(InetSocketAddress listener, Duration timeout, ConnectOptions options);

  /** Listens with the default options. */
  default ListenSocket listen(InetSocketAddress address) {
    return listen(address, ListenOptions.defaults());
  }

  /**
   * Listens on exactly this TCP address. Each new connection comes through {@link #poll} as {@link
   * WorkCompletion.Kind#CONNECTED}, and the caller closes it. The rest is as in {@link
   * Domain#listen(InetSocketAddress, ListenOptions)}.
   */
  ListenSocket listen(InetSocketAddress address, ListenOptions options);

  /**
   * Offers bytes of a region for the next message from any connection of this queue. The queue must
   * have been made with {@link WorkQueueOptions#withSharedReceiveDepth}.
   *
   * <p>Closing the region's arena while the receive is posted breaks every connection of the queue,
   * because a device cannot take a shared receive back.
   *
   * @return false if as many shared receives are posted as the queue holds
   */
  boolean receive(Region local, long offset, long length, long token);

  /** Offers several regions, which one message fills in order; otherwise as {@link #receive}. */
  boolean receiveScattered(List<? extends Region> targets, long token);

  /** Starts the operations that were posted. Every {@code poll} does that too. */
  void flush();

  /**
   * Hands at most {@code limit} completions to the handler, on this thread, and returns how many.
   * It does not wait. The handler may post and close, but not poll. If it throws, the exception
   * reaches the caller, and the remaining completions stay for the next call.
   */
  int poll(Consumer<WorkCompletion> handler, int limit);

  /**
   * Polls, and sleeps until there is a completion if there is none. It returns 0 after the timeout,
   * after {@link #wakeUp}, and if the queue is closed meanwhile.
   *
   * @throws PindownException with {@code INTERRUPTED} if the thread is interrupted while it waits
   */
  int poll(Consumer<WorkCompletion> handler, int limit, Duration timeout);

  /**
   * Asks for one call of {@code wake} when there is something to poll, or the queue is woken up or
   * closed. With it, one thread or an event loop sleeps on several queues. It starts what was
   * posted, and replaces an earlier request. The call may be needless.
   *
   * @param wake runs on any thread, perhaps the one that serves the device. So it must only wake a
   *     thread, as {@code LockSupport.unpark} and {@code Executor.execute} do.
   * @return false if there is something to poll already, so that the caller must not sleep
   */
  boolean notifyWhenReady(Runnable wake);

  /** Makes the {@code poll} that is waiting, or else the next one that would wait, return. */
  void wakeUp();

  /** Closes the queue. Operations that are not done are cancelled, and have no completion. */
  @Override
  void close();
}
