package io.pindown;

import java.net.InetSocketAddress;

/**
 * A TCP socket on which peers ask for connections. Whoever opened it closes it, from any thread.
 */
public interface ListenSocket extends AutoCloseable {
  /** Returns the address that is bound, with the port that was chosen if 0 was asked for. */
  InetSocketAddress address();

  /** Stops listening. Connections that the application has been given stay open. */
  @Override
  void close();
}
