package io.pindown.spi.connect;

import io.pindown.Peer;
import java.io.IOException;

/** The client's side of one handshake. Unless {@link #connect} returns, {@link #close} follows. */
public interface Outgoing extends AutoCloseable {
  /**
   * Connects our end. It returns the server once that has accepted for good, and the driver's
   * connection then owns whatever this object held. It runs on the user's thread, which may be
   * virtual, and an interrupt should end it with any {@code IOException}.
   *
   * @throws RefusalException if the server turned us away, or cannot be connected to
   */
  Peer connect(LocalEnd end, long deadline) throws IOException;

  /** Gives up, under the rules of {@link Incoming#close}. */
  @Override
  void close();
}
