package io.pindown.core.internal.region;

/** A queue, cache or pool that uses a registration, and so must be told when it is revoked. */
public interface KeyUser {
  /**
   * Stops using the registration. A queue breaks every connection that has work with its local key,
   * since that work could otherwise meet a later registration with the same key.
   *
   * <p>It is called with no lock held, after {@link Registration#isLive()} has turned false and
   * before the driver deregisters, perhaps more than once. It may release other regions.
   */
  void keysRevoked();
}
