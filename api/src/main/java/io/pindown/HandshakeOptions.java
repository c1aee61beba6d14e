package io.pindown;

import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/**
 * What {@link ConnectOptions} and {@link ListenOptions} share: how a connection is set up.
 *
 * @param <T> the one of those two that this is
 */
public abstract sealed class HandshakeOptions<T extends HandshakeOptions<T>> extends Value<T>
    permits ConnectOptions, ListenOptions {
  @SuppressWarnings("UnnecessaryLambda") // Options are equal only if this is one object.
  private static final Consumer<SSLParameters> UNCHANGED = _ -> {};

  Handshake handshake = Handshake.PINDOWN;
  Optional<SSLContext> tls = Optional.empty();
  Consumer<SSLParameters> tlsParameters = UNCHANGED;

  HandshakeOptions() {}

  /** Returns how connections are set up; {@link Handshake#PINDOWN} by default. */
  public Handshake handshake() {
    return handshake;
  }

  /** Sets {@link #handshake()}. */
  public T withHandshake(Handshake kind) {
    return checked(with(copy -> copy.handshake = Objects.requireNonNull(kind, "handshake")));
  }

  /** Returns our certificate and whom we trust, or nothing without TLS, which is the default. */
  public Optional<SSLContext> tls() {
    return tls;
  }

  /**
   * Uses TLS 1.3, which hides the greetings on every device, and on {@code fabric:tcp} the data
   * too. A server's certificate must be trusted, and name the host that is dialled. A listener
   * takes only clients with a trusted certificate, which the admission finds in {@link
   * Peer#certificates()}.
   */
  public T withTls(SSLContext context) {
    return withTls(context, UNCHANGED);
  }

  /** Uses TLS, and changes the parameters of each connection after Pindown set them. */
  public T withTls(SSLContext context, Consumer<SSLParameters> change) {
    T secured = checked(with(copy -> copy.tls = Optional.of(context)));
    return secured.with(copy -> copy.tlsParameters = Objects.requireNonNull(change, "change"));
  }

  /** Returns what changes the parameters of TLS. */
  public Consumer<SSLParameters> tlsParameters() {
    return tlsParameters;
  }

  private T checked(T options) {
    if (options.tls.isPresent() && options.handshake != Handshake.PINDOWN) {
      throw Checks.invalid(
          "Handshake.%s has no TLS. Use Handshake.PINDOWN, or leave out withTls."
              .formatted(options.handshake));
    }
    return options;
  }
}
