package io.pindown;

import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;

/** Options for {@link Domain#listen}. Immutable: each {@code with} method returns a copy. */
public final class ListenOptions extends HandshakeOptions<ListenOptions> {
  private static final ListenOptions DEFAULTS = new ListenOptions();

  private EndpointOptions endpointOptions = EndpointOptions.defaults();
  private Function<Peer, Admission> admission = _ -> Admission.accept();
  private Duration handshakeTimeout = Duration.ofSeconds(5);
  private int maxPending = 256;

  private ListenOptions() {}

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
    return with(
        copy -> copy.endpointOptions = Objects.requireNonNull(endpointOptions, "endpointOptions"));
  }

  /**
   * Returns what decides on each peer, before that peer can use any key. By default all are let in.
   * It runs on a thread of its own for each peer, several at once, and may block. If it throws, the
   * peer is turned away.
   */
  public Function<Peer, Admission> admission() {
    return admission;
  }

  /** Sets {@link #admission()}. */
  public ListenOptions withAdmission(Function<Peer, Admission> admission) {
    return with(copy -> copy.admission = Objects.requireNonNull(admission, "admission"));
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
    return with(copy -> copy.handshakeTimeout = handshakeTimeout);
  }

  /**
   * Returns how many peers may be connecting, or connected and not yet taken by the application;
   * 256 by default. At the limit new peers wait for a place, and one whose first message takes over
   * a second loses its own. They are turned away if all places hold connected peers and the
   * application has taken none for a second.
   */
  public int maxPending() {
    return maxPending;
  }

  /** Sets {@link #maxPending()}. */
  public ListenOptions withMaxPending(int maxPending) {
    return with(copy -> copy.maxPending = Checks.within("maxPending", maxPending, 1, 1 << 16));
  }
}
