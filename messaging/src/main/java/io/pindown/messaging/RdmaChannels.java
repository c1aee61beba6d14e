package io.pindown.messaging;

import io.pindown.ConnectOptions;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.PindownException;
import io.pindown.messaging.internal.ByteStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** Blocking byte channels that behave as sockets do, on any device. */
public final class RdmaChannels {
  private RdmaChannels() {}

  /** Listens with the default options. The caller closes the listener. */
  public static StreamListener listen(Domain domain, InetSocketAddress address) throws IOException {
    return listen(domain, address, ListenOptions.defaults());
  }

  /** Listens on exactly this address. The options can turn clients away, or add TLS. */
  public static StreamListener listen(
      Domain domain, InetSocketAddress address, ListenOptions options) throws IOException {
    try {
      return new StreamListener(domain, ByteStream.listen(domain, address, options));
    } catch (PindownException e) {
      throw ByteStream.translate(e);
    }
  }

  /** Connects with the default options. The caller closes the channel, before the domain. */
  public static StreamChannel connect(Domain domain, InetSocketAddress address, Duration timeout)
      throws IOException {
    return connect(domain, address, timeout, ConnectOptions.defaults());
  }

  /**
   * Connects to a {@link StreamListener}, or to a server of the Netty transport.
   *
   * @throws java.net.ConnectException if nothing of the kind listens there, or it turns us away
   * @throws java.net.SocketTimeoutException if the time runs out
   */
  public static StreamChannel connect(
      Domain domain, InetSocketAddress address, Duration timeout, ConnectOptions options)
      throws IOException {
    return new StreamChannel(ByteStream.connect(domain, address, timeout, options));
  }
}
