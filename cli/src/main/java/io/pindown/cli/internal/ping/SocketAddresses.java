package io.pindown.cli.internal.ping;

import com.google.common.base.Preconditions;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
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

  private static final Pattern HOST_SPACE_PORT = Pattern.compile("([^\\s/@]+?):?\\s+:?(\\d+)");

  private SocketAddresses() {}

  /**
   * Reads {@code host:port}, {@code host port}, {@code [::1]:port} or {@code tcp://host:port}.
   * Without a port it is the default one, and without a host it is loopback. The host {@code *}
   * stands for all of this machine's addresses.
   */
  static InetSocketAddress parse(String typed) {
    try {
      HostAndPort parts = split(typed.strip().replaceFirst("(?i)^[a-z]+://([^/]*)/?$", "$1"));
      String host = parts.getHost().equals("*") ? "0.0.0.0" : parts.getHost();
      // The resolver would take 10.0.5 for 10.0.0.5.
      InetAddress address =
          host.matches("[\\d.]+") ? InetAddresses.forString(host) : InetAddress.getByName(host);
      return new InetSocketAddress(address, parts.getPortOrDefault(DEFAULT_PORT));
    } catch (IllegalArgumentException _) {
      String form = "HOST:PORT, such as 10.0.0.5:7470 or [fd00::5]:7470, with a port up to 65535";
      throw Failures.mistake("'%s' is not %s.", typed.strip(), form);
    } catch (UnknownHostException _) {
      String remedy = "Check its spelling, or give its IP address.";
      throw Failures.of(
          Reason.NOT_FOUND, "Cannot find the host of '%s'. %s", typed.strip(), remedy);
    }
  }

  /** Writes an address so that {@link #parse} reads it. */
  static String format(InetSocketAddress address) {
    return InetAddresses.toUriString(address.getAddress()) + ":" + address.getPort();
  }

  private static HostAndPort split(String text) {
    Matcher spaced = HOST_SPACE_PORT.matcher(text);
    if (spaced.matches()) {
      return HostAndPort.fromParts(spaced.group(1), Integer.parseInt(spaced.group(2)));
    }
    Preconditions.checkArgument(text.matches("[^\\s/@]+"));
    return HostAndPort.fromString(text.matches("\\d+") ? ":" + text : text);
  }
}
