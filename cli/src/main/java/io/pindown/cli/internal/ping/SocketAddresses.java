package io.pindown.cli.internal.ping;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.cli.internal.command.Failures;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes the TCP addresses of {@code ping}. */
final class SocketAddresses {
  static final int DEFAULT_PORT = 7470;

  private static final Pattern URL = Pattern.compile("(?i)[a-z]+://([^/]*)/?");
  private static final Pattern HOST_SPACE_PORT = Pattern.compile("(\\S+?):?\\s+:?(\\d+)");

  private SocketAddresses() {}

  /**
   * Reads {@code host:port}, {@code host port}, {@code [::1]:port} or {@code tcp://host:port}.
   * Without a port it is the default one, and without a host it is loopback. The host {@code *}
   * stands for all of this machine's addresses.
   */
  static InetSocketAddress parse(String typed) {
    HostAndPort parts = split(typed);
    int port = parts.getPortOrDefault(DEFAULT_PORT);
    String host = parts.getHost();
    if (host.isEmpty()) {
      return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    }
    // The resolver would take 10.0.5 for 10.0.0.5.
    if (host.matches("[\\d.]+") && !InetAddresses.isInetAddress(host)) {
      throw Failures.mistake("'" + host + "' is not an IP address, such as 10.0.0.5.");
    }
    try {
      return new InetSocketAddress(
          InetAddress.getByName(host.equals("*") ? "0.0.0.0" : host), port);
    } catch (UnknownHostException e) {
      throw new PindownException(
          Reason.NOT_FOUND,
          "Cannot find the host '" + host + "'. Check its spelling, or give its IP address.",
          e);
    }
  }

  /** Writes an address so that {@link #parse} reads it. */
  static String format(InetSocketAddress address) {
    return HostAndPort.fromParts(
            InetAddresses.toAddrString(address.getAddress()), address.getPort())
        .toString();
  }

  private static HostAndPort split(String typed) {
    String text = typed.strip();
    Matcher url = URL.matcher(text);
    text = url.matches() ? url.group(1) : text;
    Matcher spaced = HOST_SPACE_PORT.matcher(text);
    try {
      if (spaced.matches()) {
        return HostAndPort.fromParts(spaced.group(1), Integer.parseInt(spaced.group(2)));
      }
      if (text.matches("[^\\s/@]+")) {
        return HostAndPort.fromString(text.matches("\\d+") ? ":" + text : text);
      }
    } catch (IllegalArgumentException e) {
      throw notAnAddress(typed);
    }
    throw notAnAddress(typed);
  }

  private static PindownException notAnAddress(String typed) {
    return Failures.mistake(
        "'%s' is not HOST:PORT, such as 10.0.0.5:7470 or [fd00::5]:7470, with a port up to 65535."
            .formatted(typed));
  }
}
