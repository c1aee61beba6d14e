package io.pindown.core.internal.region;

/** A queue that has posted work with a registration's keys, and so must hear when they die. */
public interface KeyUser {
  /**
   * Breaks every connection that has work with these keys, and fails that work. Left posted, it
   * could meet a later registration that was given the same key. It is called after {@link
   * Registration#isLive()} has turned false and before the driver deregisters, perhaps more than
   * once. If there is no such work it takes no lock. Otherwise it may release other regions.
   */
  void keysRevoked();
}
