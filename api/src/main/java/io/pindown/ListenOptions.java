package io.pindown;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/** Options for {@link Domain#listen}. Immutable: each {@code with} method returns a copy. */
public final class ListenOptions extends Options<ListenOptions> {
  private static final ListenOptions DEFAULTS = new ListenOptions();

  private EndpointOptions endpointOptions = EndpointOptions.defaults();
  private Function<Peer, Admission> admission = _ -> Admission.accept();
  private Duration handshakeTimeout = Duration.ofSeconds(5);
  private int maxPending = 256;
  private HandshakeOptions handshake = HandshakeOptions.DEFAULTS;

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

  /** Returns how connections are set up; {@link Handshake#PINDOWN} by default. */
  public Handshake handshake() {
    return handshake.kind();
  }

  /** Sets {@link #handshake()}. */
  public ListenOptions withHandshake(Handshake kind) {
    return with(copy -> copy.handshake = handshake.with(kind));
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
    return with(copy -> copy.handshake = handshake.with(context, change));
  }

  /** Returns what changes the parameters of TLS. */
  public Consumer<SSLParameters> tlsParameters() {
    return handshake.tlsParameters();
  }

  @Override
  List<Object> values() {
    return List.of(endpointOptions, admission, handshakeTimeout, maxPending, handshake);
  }

  @Override
  public String toString() {
    return "ListenOptions[%s, %s, handshakeTimeout=%s, maxPending=%d]"
        .formatted(endpointOptions, handshake, handshakeTimeout, maxPending);
  }
}
