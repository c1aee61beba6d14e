package io.pindown.core.internal.connect;

import io.pindown.ConnectOptions;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.socket.SocketHandshake;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.connect.Connector;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.KnownPeer;
import io.pindown.spi.connect.Outgoing;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.UnsupportedAddressTypeException;
import java.time.Duration;
import java.util.Optional;

/** The handshakes of one open device. */
public final class Handshakes {
  private final String device;
  private final DriverDevice driver;

  public Handshakes(String device, DriverDevice driver) {
    this.device = device;
    this.driver = driver;
  }

  /** Connects an end, and waits. A failure is thrown, and ends the connection. */
  public void connect(
      Connectable end, InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    new Dialer(end, listener, timeout, options).connect();
  }

  /** Starts to connect a connection, whose work queue reports the result. */
  public void startConnect(
      Connectable end, InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    new Dialer(end, listener, timeout, options).start();
  }

  Outgoing dial(InetSocketAddress listener, ConnectOptions options) throws IOException {
    return connector(options.handshake(), "connect to", listener).dial(listener, options);
  }

  DriverListener bind(InetSocketAddress address, ListenOptions options) {
    try {
      return connector(options.handshake(), "listen on", address).listen(address, options);
    } catch (IOException | UnsupportedAddressTypeException e) {
      throw new PindownException(
          Reason.UNAVAILABLE,
          "Cannot listen on %s: %s. Choose an address of this machine and a free port; port 0 picks one."
              .formatted(KnownPeer.format(address), describe(e)),
          e);
    }
  }

  private Connector connector(Handshake handshake, String operation, InetSocketAddress address) {
    if (address.isUnresolved()) {
      throw new PindownException(
          Reason.NOT_FOUND,
          "Cannot %s %s: the host name has no address. Check its spelling, or give an IP address."
              .formatted(operation, KnownPeer.format(address)));
    }
    Optional<Connector> own = driver.connector(handshake);
    if (own.isEmpty() && handshake != Handshake.PINDOWN) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Cannot %s %s: %s has no Handshake.%s. Use the default, or a verbs device or fabric:tcp."
              .formatted(operation, KnownPeer.format(address), device, handshake));
    }
    return own.orElseGet(() ->
        SocketHandshake.connector(
            socket -> new AddressHandshake(socket, device, driver.capabilities().lacks())));
  }

  static String describe(Throwable e) {
    String message = e.getMessage();
    return message == null ? e.toString() : message.replaceFirst("\\.$", "");
  }
}
