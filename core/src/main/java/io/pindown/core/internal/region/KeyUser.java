package io.pindown.core.internal.region;

/** A queue that has posted work with a registration's keys, and so must hear when they die. */
public interface KeyUser {
  /**
   * Breaks every connection that has work with these keys, and fails that work. Left posted, it
   * could meet a later registration that was given the same key. It is called after {@link
   * Registration#isLive()} has turned false and before the driver deregisters, perhaps more than
   * once. If the queue holds none of its regions it takes no lock. Otherwise it may release other
   * regions.
   */
  void keysRevoked();

  /**
   * Gives up what the queue holds of a closed handle although no work needs it. It may release
   * regions.
   */
  void handleClosed();
}
