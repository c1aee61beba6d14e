package io.pindown;

import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;

/** Options for {@link Domain#listen}. Immutable: each {@code with} method returns a copy. */
public final class ListenOptions {
  private static final ListenOptions DEFAULTS =
      new ListenOptions(
          EndpointOptions.defaults(), _ -> Admission.accept(), Duration.ofSeconds(5), 256);

  private final EndpointOptions endpointOptions;
  private final Function<Peer, Admission> admission;
  private final Duration handshakeTimeout;
  private final int maxPending;

  private ListenOptions(
      EndpointOptions endpointOptions,
      Function<Peer, Admission> admission,
      Duration handshakeTimeout,
      int maxPending) {
    this.endpointOptions = endpointOptions;
    this.admission = admission;
    this.handshakeTimeout = handshakeTimeout;
    this.maxPending = maxPending;
  }

  /** Returns the default options. */
  public static ListenOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the options of our end of each connection. */
  public EndpointOptions endpointOptions() {
    return endpointOptions;
  }

  /** Sets {@link #endpointOptions()}. */
  public ListenOptions withEndpointOptions(EndpointOptions endpointOptions) {
    Objects.requireNonNull(endpointOptions, "endpointOptions");
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending);
  }

  /**
   * Returns what decides on each peer, before that peer can use any key. By default all are let in.
   * It runs on a virtual thread for each peer, several at once. If it throws, the peer is turned
   * away.
   */
  public Function<Peer, Admission> admission() {
    return admission;
  }

  /** Sets {@link #admission()}. */
  public ListenOptions withAdmission(Function<Peer, Admission> admission) {
    Objects.requireNonNull(admission, "admission");
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending);
  }

  /** Returns how long a peer may take to connect, all steps together; 5 seconds by default. */
  public Duration handshakeTimeout() {
    return handshakeTimeout;
  }

  /** Sets {@link #handshakeTimeout()}. */
  public ListenOptions withHandshakeTimeout(Duration handshakeTimeout) {
    if (!handshakeTimeout.isPositive()) {
      throw Checks.invalid("handshakeTimeout must be positive, but is " + handshakeTimeout + ".");
    }
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending);
  }

  /**
   * Returns how many peers may be connecting, or connected and not yet taken by the application;
   * 256 by default. At the limit a new peer takes the place of the one that has waited longest
   * without introducing itself. If all have introduced themselves, it is turned away.
   */
  public int maxPending() {
    return maxPending;
  }

  /** Sets {@link #maxPending()}. */
  public ListenOptions withMaxPending(int maxPending) {
    Checks.within("maxPending", maxPending, 1, 1 << 16);
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending);
  }

  @Override
  public String toString() {
    return "ListenOptions[%s, handshakeTimeout=%s, maxPending=%d]"
        .formatted(endpointOptions, handshakeTimeout, maxPending);
  }
}
