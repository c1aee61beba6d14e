package io.pindown;

import java.time.Duration;

/** Takes in peers that call {@link Domain#connect}. Any number of threads may accept at once. */
public interface Listener extends ListenSocket {
  /**
   * Returns the next peer's endpoint, connected on both sides. The caller closes it. Peers that
   * were refused, or that failed while they connected, are logged and never show here.
   *
   * @throws PindownException with {@code TIMEOUT}, {@code INTERRUPTED} or {@code CLOSED}
   */
  Endpoint accept(Duration timeout);
}
