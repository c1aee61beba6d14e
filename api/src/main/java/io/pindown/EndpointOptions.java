package io.pindown;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Options for an {@link Endpoint} or a {@link Connection}. Immutable: each {@code with} method
 * returns a copy.
 */
public final class EndpointOptions extends Value<EndpointOptions> {
  private static final EndpointOptions DEFAULTS = new EndpointOptions();

  private int sendQueueDepth = 128;
  private int receiveQueueDepth = 128;
  private OptionalInt port = OptionalInt.empty();
  private OptionalInt gidIndex = OptionalInt.empty();
  private Duration maxWait = Duration.ZERO;
  private Optional<Duration> heartbeat = Optional.empty();
  private boolean ordered = true;

  private EndpointOptions() {}

  /** Returns the default options. */
  public static EndpointOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the most reads, writes, sends and atomic operations in flight; 128 by default. */
  public int sendQueueDepth() {
    return sendQueueDepth;
  }

  /** Sets {@link #sendQueueDepth()}. */
  public EndpointOptions withSendQueueDepth(int depth) {
    return with(copy -> copy.sendQueueDepth = Checks.within("sendQueueDepth", depth, 1, 1 << 20));
  }

  /** Returns the most receives that may be posted; 128 by default. */
  public int receiveQueueDepth() {
    return receiveQueueDepth;
  }

  /** Sets {@link #receiveQueueDepth()}. */
  public EndpointOptions withReceiveQueueDepth(int depth) {
    return with(
        copy -> copy.receiveQueueDepth = Checks.within("receiveQueueDepth", depth, 1, 1 << 20));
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
    return with(copy -> copy.port = OptionalInt.of(Checks.within("port", port, 1, 255)));
  }

  /**
   * Returns the index of the source GID, the port's network address; by default the device's {@code
   * gidIndex} option, or the driver's choice.
   */
  public OptionalInt gidIndex() {
    return gidIndex;
  }

  /** Sets {@link #gidIndex()}. */
  public EndpointOptions withGidIndex(int index) {
    return with(copy -> copy.gidIndex = OptionalInt.of(Checks.within("gidIndex", index, 0, 255)));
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
    return with(copy -> copy.maxWait = Checks.notNegative("maxWait", maxWait));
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
    return with(copy -> copy.heartbeat = Optional.of(Checks.notNegative("heartbeat", heartbeat)));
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
    return with(copy -> copy.ordered = ordered);
  }
}
