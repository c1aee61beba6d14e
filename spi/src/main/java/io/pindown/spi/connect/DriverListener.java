package io.pindown.spi.connect;

import java.io.IOException;
import java.net.InetSocketAddress;

/** A bound address. Pindown closes it before the device. */
public interface DriverListener extends AutoCloseable {
  /** Returns the address, with the port that was chosen if 0 was asked for. */
  InetSocketAddress address();

  /**
   * Waits for the next peer, but for nothing that the peer has yet to send. One thread calls this,
   * and not while the listener is full, so have a long backlog. After an exception it pauses and
   * calls again.
   */
  Incoming next() throws IOException;

  /** Stops listening, and makes {@link #next} throw. Any thread may call it, more than once. */
  @Override
  void close();
}
