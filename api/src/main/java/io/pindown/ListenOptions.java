package io.pindown;

import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/** Options for {@link Domain#listen}. Immutable: each {@code with} method returns a copy. */
public final class ListenOptions {
  private static final ListenOptions DEFAULTS =
      new ListenOptions(
          EndpointOptions.defaults(),
          _ -> Admission.accept(),
          Duration.ofSeconds(5),
          256,
          HandshakeOptions.DEFAULTS);

  private final EndpointOptions endpointOptions;
  private final Function<Peer, Admission> admission;
  private final Duration handshakeTimeout;
  private final int maxPending;
  private final HandshakeOptions handshake;

  private ListenOptions(
      EndpointOptions endpointOptions,
      Function<Peer, Admission> admission,
      Duration handshakeTimeout,
      int maxPending,
      HandshakeOptions handshake) {
    this.endpointOptions = endpointOptions;
    this.admission = admission;
    this.handshakeTimeout = handshakeTimeout;
    this.maxPending = maxPending;
    this.handshake = handshake;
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
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending, handshake);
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
    Objects.requireNonNull(admission, "admission");
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending, handshake);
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
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending, handshake);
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
    Checks.within("maxPending", maxPending, 1, 1 << 16);
    return new ListenOptions(endpointOptions, admission, handshakeTimeout, maxPending, handshake);
  }

  /** Returns how connections are set up; {@link Handshake#PINDOWN} by default. */
  public Handshake handshake() {
    return handshake.kind();
  }

  /** Sets {@link #handshake()}. */
  public ListenOptions withHandshake(Handshake kind) {
    return new ListenOptions(
        endpointOptions, admission, handshakeTimeout, maxPending, handshake.with(kind));
  }

  /** Returns our certificate and whom we trust, or nothing without TLS, which is the default. */
  public Optional<SSLContext> tls() {
    return handshake.tls();
  }

  /**
   * Takes only clients that speak TLS 1.3 and have a trusted certificate, which the admission finds
   * in {@link Peer#certificates()}. TLS hides the greetings on every device, and on {@code
   * fabric:tcp} the data too.
   */
  public ListenOptions withTls(SSLContext context) {
    return withTls(context, HandshakeOptions.UNCHANGED);
  }

  /** Listens with TLS, and changes the parameters of each connection after Pindown set them. */
  public ListenOptions withTls(SSLContext context, Consumer<SSLParameters> change) {
    return new ListenOptions(
        endpointOptions, admission, handshakeTimeout, maxPending, handshake.with(context, change));
  }

  /** Returns what changes the parameters of TLS. */
  public Consumer<SSLParameters> tlsParameters() {
    return handshake.tlsParameters();
  }

  @Override
  public String toString() {
    return "ListenOptions[%s, %s, handshakeTimeout=%s, maxPending=%d]"
        .formatted(endpointOptions, handshake, handshakeTimeout, maxPending);
  }
}
