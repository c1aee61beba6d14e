package io.pindown.core.internal.connect;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.net.InetSocketAddress;

/** TCP addresses in messages, and the check of those that users give. */
public final class Addresses {
  private Addresses() {}

  /** Returns {@code HOST:PORT}, with an IPv6 address in brackets. It looks nothing up. */
  public static String format(InetSocketAddress address) {
    String host = address.getHostString();
    return (host.indexOf(':') >= 0 ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  /** Refuses an address whose host name is unknown. {@code operation} completes "Cannot ...". */
  static void requireResolved(InetSocketAddress address, String operation) {
    if (address.isUnresolved()) {
      throw new PindownException(
          Reason.NOT_FOUND,
          "Cannot %s %s: the host name has no address. Check its spelling, or give an IP address."
              .formatted(operation, format(address)));
    }
  }
}
