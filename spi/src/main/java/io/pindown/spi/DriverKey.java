package io.pindown.spi;

/**
 * A remote key for part of a {@link GrantingRegion}: a memory window, or an entry in a software
 * device's table. Peers address its bytes as they would those of the region. {@link Driver} gives
 * the threading rules.
 */
public interface DriverKey {
  /** Returns the key for peers. */
  long remoteKey();

  /**
   * Returns whether the device itself has ended the key, for a peer's send with invalidate. The
   * core then revokes it, and grants a new one when a key is next asked for.
   */
  default boolean isInvalidated() {
    return false;
  }

  /**
   * Ends the key, and leaves the region and its local work alone. On return no byte moves under the
   * key, even for a transfer in flight. It must not wait for a peer.
   *
   * <p>Anything thrown means that the key may still work. The core then revokes the whole
   * registration, and calls this again on the way.
   */
  void revoke();
}
