package io.pindown.spi;

import java.time.Duration;

/**
 * What a {@link DriverConnection} can take. Pindown keeps further work waiting, and splits what is
 * too long.
 *
 * @param sendDepth the most work other than receives that is posted and not yet reported
 * @param receiveDepth the same for receives
 * @param maxLength the most bytes of one piece of work, and so of a message
 * @param ordering what the device keeps in order by itself
 * @param heartbeat how often a silent peer is probed, unless {@code EndpointOptions} says
 *     otherwise; zero for never
 * @param connectTimeout how long after {@code connect} a peer that has never answered is left
 *     unprobed, since it may not have connected yet
 */
public record ConnectionLimits(
    int sendDepth,
    int receiveDepth,
    long maxLength,
    Ordering ordering,
    Duration heartbeat,
    Duration connectTimeout) {

  /**
   * How far work takes effect in the order posted. Pindown holds work back to supply the rest. Here
   * "reads" includes atomic operations.
   */
  public enum Ordering {
    /** All work runs in order. */
    FULL,
    /** Work may overtake an earlier read unless it is {@linkplain Work#fenced() fenced}. */
    WITH_FENCE,
    /** Work may overtake an earlier read, and there is no fence. */
    EXCEPT_AFTER_READS,
    /** Only sends keep their order, among themselves, as with EFA's own reads and writes. */
    SENDS_ONLY
  }
}
