package io.pindown;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/** Options for {@link Domain#connect}. Immutable: each {@code with} method returns a copy. */
public final class ConnectOptions extends Options<ConnectOptions> {
  private static final ConnectOptions DEFAULTS = new ConnectOptions();

  private EndpointOptions endpointOptions = EndpointOptions.defaults();
  private byte[] greeting = {};
  private HandshakeOptions handshake = HandshakeOptions.DEFAULTS;

  private ConnectOptions() {}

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
    return with(
        copy -> copy.endpointOptions = Objects.requireNonNull(endpointOptions, "endpointOptions"));
  }

  /** Returns a copy of what the server sees before it lets us in; by default no bytes. */
  public byte[] greeting() {
    return greeting.clone();
  }

  /** Sets {@link #greeting()}: at most {@link Peer#MAX_GREETING} bytes. Only TLS hides them. */
  public ConnectOptions withGreeting(byte[] greeting) {
    return with(copy -> copy.greeting = Checks.greeting(greeting));
  }

  /** Returns how the connection is set up; {@link Handshake#PINDOWN} by default. */
  public Handshake handshake() {
    return handshake.kind();
  }

  /** Sets {@link #handshake()}. */
  public ConnectOptions withHandshake(Handshake kind) {
    return with(copy -> copy.handshake = handshake.with(kind));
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
    return with(copy -> copy.handshake = handshake.with(context, change));
  }

  /** Returns what changes the parameters of TLS. */
  public Consumer<SSLParameters> tlsParameters() {
    return handshake.tlsParameters();
  }

  @Override
  List<Object> values() {
    return List.of(endpointOptions, ByteBuffer.wrap(greeting), handshake);
  }

  @Override
  public String toString() {
    return "ConnectOptions[%s, %s, greeting of %d bytes]"
        .formatted(endpointOptions, handshake, greeting.length);
  }
}
