package io.pindown;

import java.nio.ByteBuffer;
import java.util.Objects;

/** Options for {@link Domain#connect}. Immutable: each {@code with} method returns a copy. */
public final class ConnectOptions extends HandshakeOptions<ConnectOptions> {
  private static final ConnectOptions DEFAULTS = new ConnectOptions();

  private EndpointOptions endpointOptions = EndpointOptions.defaults();

  /** A buffer is equal by its bytes, and does not print them. */
  private ByteBuffer greeting = ByteBuffer.allocate(0);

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
    return greeting.array().clone();
  }

  /** Sets {@link #greeting()}: at most {@link Peer#MAX_GREETING} bytes. Only TLS hides them. */
  public ConnectOptions withGreeting(byte[] greeting) {
    return with(copy -> copy.greeting = ByteBuffer.wrap(Checks.greeting(greeting)));
  }
}
