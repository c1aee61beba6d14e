package io.pindown;

import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/** Options for {@link Domain#connect}. Immutable: each {@code with} method returns a copy. */
public final class ConnectOptions {
  private static final ConnectOptions DEFAULTS = new ConnectOptions();

  private final EndpointOptions endpointOptions;
  private final byte[] greeting;
  private final HandshakeOptions handshake;

  private ConnectOptions() {
    this(EndpointOptions.defaults(), new byte[0], HandshakeOptions.DEFAULTS);
  }

  private ConnectOptions(
      EndpointOptions endpointOptions, byte[] greeting, HandshakeOptions handshake) {
    this.endpointOptions = Objects.requireNonNull(endpointOptions, "endpointOptions");
    this.greeting = greeting;
    this.handshake = handshake;
  }

  /** Returns the default options. */
  public static ConnectOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the options of our end of the connection, where the call creates that end. */
  public EndpointOptions endpointOptions() {
    return endpointOptions;
  }

  /** Sets {@link #endpointOptions()}. */
  public ConnectOptions withEndpointOptions(EndpointOptions endpointOptions) {
    return new ConnectOptions(endpointOptions, greeting, handshake);
  }

  /** Returns a copy of what the server sees before it lets us in; by default no bytes. */
  public byte[] greeting() {
    return greeting.clone();
  }

  /** Sets {@link #greeting()}: at most {@link Peer#MAX_GREETING} bytes. Only TLS hides them. */
  public ConnectOptions withGreeting(byte[] greeting) {
    return new ConnectOptions(endpointOptions, Checks.greeting(greeting), handshake);
  }

  /** Returns how the connection is set up; {@link Handshake#PINDOWN} by default. */
  public Handshake handshake() {
    return handshake.kind();
  }

  /** Sets {@link #handshake()}. */
  public ConnectOptions withHandshake(Handshake kind) {
    return new ConnectOptions(endpointOptions, greeting, handshake.with(kind));
  }

  /** Returns our certificate and whom we trust, or nothing without TLS, which is the default. */
  public Optional<SSLContext> tls() {
    return handshake.tls();
  }

  /**
   * Connects over TLS 1.3. The server's certificate must be trusted, and name the host that is
   * dialled. TLS hides the greetings on every device, and on {@code fabric:tcp} the data too.
   */
  public ConnectOptions withTls(SSLContext context) {
    return withTls(context, HandshakeOptions.UNCHANGED);
  }

  /** Connects over TLS, and changes the parameters of each connection after Pindown set them. */
  public ConnectOptions withTls(SSLContext context, Consumer<SSLParameters> change) {
    return new ConnectOptions(endpointOptions, greeting, handshake.with(context, change));
  }

  /** Returns what changes the parameters of TLS. */
  public Consumer<SSLParameters> tlsParameters() {
    return handshake.tlsParameters();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof ConnectOptions that
        && endpointOptions.equals(that.endpointOptions)
        && Arrays.equals(greeting, that.greeting)
        && handshake.equals(that.handshake);
  }

  @Override
  public int hashCode() {
    return Objects.hash(endpointOptions, Arrays.hashCode(greeting), handshake);
  }

  @Override
  public String toString() {
    return "ConnectOptions[%s, %s, greeting of %d bytes]"
        .formatted(endpointOptions, handshake, greeting.length);
  }
}
