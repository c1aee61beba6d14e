package io.pindown;

import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/** What {@link ConnectOptions} and {@link ListenOptions} share. */
record HandshakeOptions(
    Handshake kind, Optional<SSLContext> tls, Consumer<SSLParameters> tlsParameters) {
  static final Consumer<SSLParameters> UNCHANGED = _ -> {};
  static final HandshakeOptions DEFAULTS =
      new HandshakeOptions(Handshake.PINDOWN, Optional.empty(), UNCHANGED);

  HandshakeOptions {
    Objects.requireNonNull(kind, "handshake");
    Objects.requireNonNull(tlsParameters, "change");
    if (tls.isPresent() && kind != Handshake.PINDOWN) {
      throw Checks.invalid(
          "Handshake.%s has no TLS. Use Handshake.PINDOWN, or leave out withTls.".formatted(kind));
    }
  }

  HandshakeOptions with(Handshake other) {
    return new HandshakeOptions(other, tls, tlsParameters);
  }

  HandshakeOptions with(SSLContext context, Consumer<SSLParameters> change) {
    return new HandshakeOptions(kind, Optional.of(context), change);
  }

  @Override
  public String toString() {
    return "handshake=" + kind + (tls.isPresent() ? " over TLS" : "");
  }
}
