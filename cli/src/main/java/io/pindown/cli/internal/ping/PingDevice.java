package io.pindown.cli.internal.ping;

import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.command.DeviceChoice;
import io.pindown.cli.internal.command.Failures;
import io.pindown.core.internal.name.DeviceName;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Opens the device for {@code ping}. By itself {@code fabric:tcp} uses loopback, which no other
 * machine can reach. So unless the user chose otherwise, it is given the address that TCP uses.
 */
final class PingDevice {
  private static final String TCP = "fabric:tcp";

  private PingDevice() {}

  static Device toListenOn(Pindown pindown, @Nullable String name, InetSocketAddress address) {
    if (name == null || !needsAddress(name, address)) {
      return open(pindown, name);
    }
    if (address.getAddress().isAnyLocalAddress()) {
      throw Failures.mistake(
          "%s works on one address. Give --listen that address, or use --device '%s?interface=eth0'."
              .formatted(TCP, TCP));
    }
    return open(pindown, withAddress(name, address.getAddress()));
  }

  static Device toReach(Pindown pindown, @Nullable String name, InetSocketAddress server) {
    if (name == null || !needsAddress(name, server)) {
      return open(pindown, name);
    }
    // Connecting a datagram socket sends nothing. It only asks the kernel for the route.
    try (DatagramSocket route = new DatagramSocket()) {
      route.connect(server);
      return open(pindown, withAddress(name, route.getLocalAddress()));
    } catch (IOException e) {
      throw new PindownException(
          Reason.CONNECTION_REFUSED,
          "Cannot reach %s: %s.".formatted(SocketAddresses.format(server), e.getMessage()),
          e);
    }
  }

  private static boolean needsAddress(String name, InetSocketAddress address) {
    DeviceName parsed = DeviceName.parse(name);
    return !address.getAddress().isLoopbackAddress()
        && parsed.base().equalsIgnoreCase(TCP)
        && parsed.options().text("address").isEmpty()
        && parsed.options().text("interface").isEmpty();
  }

  private static String withAddress(String name, InetAddress address) {
    return DeviceName.parse(name).with("address=" + address.getHostAddress()).toString();
  }

  private static Device open(Pindown pindown, @Nullable String name) {
    if (name != null) {
      return pindown.open(name);
    }
    return DeviceChoice.defaultHardware(pindown)
        .orElseThrow(() ->
            new PindownException(
                Reason.UNAVAILABLE,
                "There is no RDMA hardware here; 'pindown doctor' says why. To ping without an"
                    + " adapter, add --device "
                    + TCP
                    + " on both sides."));
  }
}
