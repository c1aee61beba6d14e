package io.pindown;

import java.util.Arrays;
import java.util.Objects;

/** Options for {@link Domain#connect}. Immutable: each {@code with} method returns a copy. */
public final class ConnectOptions {
  private static final ConnectOptions DEFAULTS =
      new ConnectOptions(EndpointOptions.defaults(), new byte[0]);

  private final EndpointOptions endpointOptions;
  private final byte[] greeting;

  private ConnectOptions(EndpointOptions endpointOptions, byte[] greeting) {
    this.endpointOptions = endpointOptions;
    this.greeting = greeting;
  }

  /** Returns the default options. */
  public static ConnectOptions defaults() {
    return DEFAULTS;
  }

  /** Returns the options of our end of the connection. */
  public EndpointOptions endpointOptions() {
    return endpointOptions;
  }

  /** Sets {@link #endpointOptions()}. */
  public ConnectOptions withEndpointOptions(EndpointOptions endpointOptions) {
    return new ConnectOptions(Objects.requireNonNull(endpointOptions, "endpointOptions"), greeting);
  }

  /** Returns a copy of what the server sees before it lets us in; by default no bytes. */
  public byte[] greeting() {
    return greeting.clone();
  }

  /**
   * Sets {@link #greeting()}: at most {@link Peer#MAX_GREETING} bytes, which travel unencrypted.
   */
  public ConnectOptions withGreeting(byte[] greeting) {
    return new ConnectOptions(endpointOptions, Checks.greeting(greeting));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof ConnectOptions that
        && endpointOptions.equals(that.endpointOptions)
        && Arrays.equals(greeting, that.greeting);
  }

  @Override
  public int hashCode() {
    return 31 * endpointOptions.hashCode() + Arrays.hashCode(greeting);
  }

  @Override
  public String toString() {
    return "ConnectOptions[%s, greeting of %d bytes]".formatted(endpointOptions, greeting.length);
  }
}
