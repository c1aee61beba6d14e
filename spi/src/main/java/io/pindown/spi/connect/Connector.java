package io.pindown.spi.connect;

import io.pindown.ConnectOptions;
import io.pindown.ListenOptions;
import java.io.IOException;
import java.net.InetSocketAddress;

/** One kind of handshake on one device. Any thread may call it. Addresses are resolved. */
public interface Connector {
  /** Binds the address. Of the options, only TLS is the driver's concern. */
  DriverListener listen(InetSocketAddress address, ListenOptions options) throws IOException;

  /**
   * Prepares to connect, without waiting. Of the options, the greeting and TLS are the driver's
   * concern.
   *
   * @throws io.pindown.PindownException if the greeting does not fit, with the limit
   */
  Outgoing dial(InetSocketAddress listener, ConnectOptions options) throws IOException;
}
