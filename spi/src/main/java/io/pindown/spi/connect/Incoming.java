package io.pindown.spi.connect;

import io.pindown.Peer;
import java.io.IOException;
import java.util.function.BooleanSupplier;

/**
 * The server's side of one handshake. The methods are called in the order written. Unless {@link
 * #accept} returns, {@link #close} follows.
 */
public interface Incoming extends AutoCloseable {
  /**
   * Tells whether a newcomer waits for this peer's place. A method that waits for a peer that can
   * stall should ask once a second, and then throw a {@link RefusalException}.
   */
  default void giveWayIf(BooleanSupplier placeIsWanted) {}

  /** Waits for the request, and returns what the admission is shown. */
  Peer awaitRequest(long deadline) throws IOException;

  /**
   * Connects our end and answers. It returns once the peer is connected too, and the driver's
   * connection then owns whatever this object held.
   */
  void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException;

  /**
   * Tells the peer why it is turned away, as far as the wire allows. It may follow an exception of
   * any method above. It takes a moment at most, and does not throw.
   */
  void reject(String why);

  /**
   * Gives up, and makes a method that waits throw. Any thread may call it, more than once and under
   * a queue's lock, so it does not wait. It may come just as {@link #accept} returns, and may then
   * break the connection.
   */
  @Override
  void close();
}
