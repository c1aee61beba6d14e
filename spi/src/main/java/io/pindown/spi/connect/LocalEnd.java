package io.pindown.spi.connect;

import io.pindown.spi.DriverConnection;
import java.io.IOException;
import java.util.function.Consumer;

/**
 * Our end of a handshake: a connection of any queue of the device. The user may close it at any
 * time, so a handshake touches it only in steps. A step runs at once on the caller's thread, under
 * the rules of {@link DriverConnection#connect}: it does not wait for the peer. If the connection
 * has ended, the step does not run, and a {@code PindownException} is thrown.
 */
public interface LocalEnd {
  /** Runs a step that leaves the connection unconnected. */
  void prepare(Consumer<DriverConnection> step);

  /** Runs the step that takes the place of {@link DriverConnection#connect}. */
  void connect(Consumer<DriverConnection> step);

  /** Posts a {@code PROBE} on the connected end if it takes one, and waits for it to succeed. */
  void probe(long deadline) throws IOException;
}
