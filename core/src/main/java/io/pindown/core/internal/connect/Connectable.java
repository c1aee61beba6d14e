package io.pindown.core.internal.connect;

import io.pindown.Disconnect;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.spi.DriverConnection;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint or a connection of a work queue, as its handshake and its control socket use it. Any
 * thread may call it.
 */
public interface Connectable {
  Handshakes handshakes();

  /**
   * Starts a handshake, during which completions are held back.
   *
   * @param onEnd runs if the connection ends during the handshake, and does not wait or throw. It
   *     does not run for a lost peer, whose last word may still be on its way.
   * @throws PindownException if it is connected, has ended or is in another handshake
   */
  void beginSetUp(Runnable onEnd);

  /**
   * Runs a step of the driver's, as {@link io.pindown.spi.connect.LocalEnd} describes.
   *
   * @param connects whether the connection is connected once the step returns
   */
  void runStep(Consumer<DriverConnection> step, boolean connects);

  /** Posts a probe. The future fails if the connection ends first. */
  Future<?> probe();

  /**
   * Finishes the handshake.
   *
   * @param socket the control socket, or null if the driver reports the peer's end by itself
   * @param onReported if not null, a work queue reports {@code CONNECTED}, and runs this when it
   *     has done so or has closed
   */
  void established(Peer peer, @Nullable ControlSocket socket, @Nullable Runnable onReported);

  /**
   * Ends the connection because its handshake failed, even after {@link #established}. If the user
   * has it from a work queue, it is reported as {@code DISCONNECTED} with this failure. Otherwise
   * it is closed.
   */
  void setUpFailed(PindownException why);

  Optional<Disconnect> disconnection();

  /**
   * Takes the peer's goodbye, without waiting.
   *
   * @param messages how many of the peer's messages had succeeded
   * @param dropped whether the peer closed with work unfinished
   */
  void peerClosed(long messages, boolean dropped);

  /** Takes the news that the peer's end broke, for the reason that it gives, without waiting. */
  void peerBroke(String report);

  /** Takes the news that the control socket ended with no goodbye, without waiting. */
  void peerVanished();
}
