package io.pindown;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Options for an {@link Endpoint} or a {@link Connection}. Immutable: each {@code with} method
 * returns a copy.
 */
public final class EndpointOptions {
  private static final EndpointOptions DEFAULTS =
      new EndpointOptions(
          128,
          128,
          OptionalInt.empty(),
          OptionalInt.empty(),
          Duration.ZERO,
          Optional.empty(),
          true);

  private final int sendQueueDepth;
  private final int receiveQueueDepth;
  private final OptionalInt port;
  private final OptionalInt gidIndex;
  private final Duration maxWait;
  private final Optional<Duration> heartbeat;
  private final boolean ordered;

  private EndpointOptions(
      int sendQueueDepth,
      int receiveQueueDepth,
      OptionalInt port,
      OptionalInt gidIndex,
      Duration maxWait,
      Optional<Duration> heartbeat,
      boolean ordered) {
    this.sendQueueDepth = sendQueueDepth;
    this.receiveQueueDepth = receiveQueueDepth;
    this.port = port;
    this.gidIndex = gidIndex;
    this.maxWait = maxWait;
    this.heartbeat = heartbeat;
    this.ordered = ordered;
  }

  /** Returns the default options. */
  public static EndpointOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the most reads, writes, sends and atomic operations in flight; 128 by default. */
  public int sendQueueDepth() {
    return sendQueueDepth;
  }

  /** Sets {@link #sendQueueDepth()}. */
  public EndpointOptions withSendQueueDepth(int sendQueueDepth) {
    Checks.within("sendQueueDepth", sendQueueDepth, 1, 1 << 20);
    return new EndpointOptions(
        sendQueueDepth, receiveQueueDepth, port, gidIndex, maxWait, heartbeat, ordered);
  }

  /** Returns the most receives that may be posted; 128 by default. */
  public int receiveQueueDepth() {
    return receiveQueueDepth;
  }

  /** Sets {@link #receiveQueueDepth()}. */
  public EndpointOptions withReceiveQueueDepth(int receiveQueueDepth) {
    Checks.within("receiveQueueDepth", receiveQueueDepth, 1, 1 << 20);
    return new EndpointOptions(
        sendQueueDepth, receiveQueueDepth, port, gidIndex, maxWait, heartbeat, ordered);
  }

  /**
   * Returns the port, counted from 1; by default the device's {@code port} option, or its first
   * active one.
   */
  public OptionalInt port() {
    return port;
  }

  /** Sets {@link #port()}. */
  public EndpointOptions withPort(int port) {
    OptionalInt chosen = OptionalInt.of(Checks.within("port", port, 1, 255));
    return new EndpointOptions(
        sendQueueDepth, receiveQueueDepth, chosen, gidIndex, maxWait, heartbeat, ordered);
  }

  /**
   * Returns the index of the source GID, the port's network address; by default the device's {@code
   * gidIndex} option, or the driver's choice.
   */
  public OptionalInt gidIndex() {
    return gidIndex;
  }

  /** Sets {@link #gidIndex()}. */
  public EndpointOptions withGidIndex(int gidIndex) {
    OptionalInt chosen = OptionalInt.of(Checks.within("gidIndex", gidIndex, 0, 255));
    return new EndpointOptions(
        sendQueueDepth, receiveQueueDepth, port, chosen, maxWait, heartbeat, ordered);
  }

  /**
   * Returns how long an {@link Endpoint} with a full queue waits for room before it throws {@code
   * QUEUE_FULL}; by default not at all. A {@link Connection} never waits.
   */
  public Duration maxWait() {
    return maxWait;
  }

  /** Sets {@link #maxWait()}. */
  public EndpointOptions withMaxWait(Duration maxWait) {
    Checks.notNegative("maxWait", maxWait);
    return new EndpointOptions(
        sendQueueDepth, receiveQueueDepth, port, gidIndex, maxWait, heartbeat, ordered);
  }

  /**
   * Returns how often a silent peer is probed to learn whether it is still there; zero for never.
   * By default it is the device's {@code heartbeatMs} option.
   */
  public Optional<Duration> heartbeat() {
    return heartbeat;
  }

  /** Sets {@link #heartbeat()}. */
  public EndpointOptions withHeartbeat(Duration heartbeat) {
    Optional<Duration> chosen = Optional.of(Checks.notNegative("heartbeat", heartbeat));
    return new EndpointOptions(
        sendQueueDepth, receiveQueueDepth, port, gidIndex, maxWait, chosen, ordered);
  }

  /** Returns whether operations take effect in the order posted; true by default. */
  public boolean ordered() {
    return ordered;
  }

  /**
   * Sets {@link #ordered()}. With false, reads, writes and atomic operations may take effect in any
   * order, among themselves and against sends. That is much faster on EFA, where an operation
   * otherwise waits for those before it. Messages still arrive in order, immediate data still
   * follows all that was posted before it, and completions still come in the order posted.
   */
  public EndpointOptions withOrdered(boolean ordered) {
    return new EndpointOptions(
        sendQueueDepth, receiveQueueDepth, port, gidIndex, maxWait, heartbeat, ordered);
  }

  private List<Object> values() {
    return List.of(sendQueueDepth, receiveQueueDepth, port, gidIndex, maxWait, heartbeat, ordered);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof EndpointOptions that && values().equals(that.values());
  }

  @Override
  public int hashCode() {
    return values().hashCode();
  }

  @Override
  public String toString() {
    return "EndpointOptions[sendQueueDepth=%s, receiveQueueDepth=%s, port=%s, gidIndex=%s, maxWait=%s, heartbeat=%s, ordered=%s]"
        .formatted(values().toArray());
  }
}
