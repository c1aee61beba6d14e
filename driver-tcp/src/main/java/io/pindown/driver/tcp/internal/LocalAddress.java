package io.pindown.driver.tcp.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import io.pindown.spi.PortSnapshot;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/** The IP address of this host that a device uses, and which its peers are told. */
record LocalAddress(InetAddress address) {
  /** Takes the options {@code address} and {@code interface}. With neither it is loopback. */
  static LocalAddress choose(Optional<String> address, Optional<String> networkInterface) {
    if (address.isPresent() && networkInterface.isPresent()) {
      throw invalid("Give the option 'address' or 'interface', not both.");
    }
    try {
      return new LocalAddress(
          networkInterface.isPresent()
              ? ofInterface(networkInterface.get())
              : ofHost(address.orElse("127.0.0.1")));
    } catch (SocketException e) {
      throw new PindownException(
          Reason.UNAVAILABLE, "Cannot list the network interfaces: " + e.getMessage() + ".", e);
    }
  }

  private static InetAddress ofHost(String host) throws SocketException {
    try {
      for (InetAddress address : InetAddress.getAllByName(host)) {
        if (address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null) {
          return address;
        }
      }
    } catch (UnknownHostException _) {
      // The message below fits this case too.
    }
    throw invalid(
        "Option 'address' must be one address of this host, which peers will connect to, not '%s'. It has %s."
            .formatted(host, choices()));
  }

  private static InetAddress ofInterface(String name) throws SocketException {
    NetworkInterface found = NetworkInterface.getByName(name);
    List<InetAddress> addresses = found == null ? List.of() : usable(found);
    if (addresses.isEmpty()) {
      throw invalid(
          "Option 'interface' must name one that has an address, not '%s'. This host has %s."
              .formatted(name, choices()));
    }
    return addresses.getFirst();
  }

  /** Returns IPv4 addresses first. A link-local IPv6 address means nothing to a peer. */
  private static List<InetAddress> usable(NetworkInterface networkInterface) {
    return networkInterface
        .inetAddresses()
        .filter(each -> each instanceof Inet4Address || !each.isLinkLocalAddress())
        .sorted(Comparator.comparing(each -> !(each instanceof Inet4Address)))
        .toList();
  }

  private static String choices() throws SocketException {
    return NetworkInterface.networkInterfaces()
        .flatMap(each ->
            usable(each).stream()
                .map(address -> new LocalAddress(address).literal() + " on " + each.getName()))
        .collect(Collectors.joining(", "));
  }

  private static PindownException invalid(String message) {
    return new PindownException(Reason.INVALID_ARGUMENT, message);
  }

  String description() {
    return "TCP on " + literal() + ", as iWARP in Java";
  }

  /** Returns the address as text, without the scope that Java adds to one of IPv6. */
  String literal() {
    return address.getHostAddress().replaceFirst("%.*", "");
  }

  List<Port> ports() {
    try {
      NetworkInterface found = NetworkInterface.getByInetAddress(address);
      return found == null
          ? List.of()
          : List.of(
              new PortSnapshot(
                  1,
                  found.isUp() ? Port.State.ACTIVE : Port.State.DOWN,
                  Port.LinkLayer.ETHERNET,
                  OptionalLong.empty(),
                  found.getMTU(),
                  List.of(literal())));
    } catch (SocketException _) {
      return List.of();
    }
  }
}
