package io.pindown.spi.connect;

import io.pindown.Peer;
import io.pindown.Promise;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;

/** What a handshake has learnt of a peer. {@link Peer} describes the components. */
@SuppressWarnings("ArrayRecordComponent") // It is copied on the way in and out.
public record KnownPeer(
    InetSocketAddress socketAddress,
    InetSocketAddress localAddress,
    byte[] greeting,
    List<X509Certificate> certificates,
    Set<Promise> lacks)
    implements Peer {
  /** Copies its arguments. */
  public KnownPeer {
    greeting = greeting.clone();
    certificates = List.copyOf(certificates);
    lacks = Set.copyOf(lacks);
  }

  /** Returns {@code HOST:PORT}, with an IPv6 address in brackets. It looks nothing up. */
  public static String format(InetSocketAddress address) {
    String host = address.getHostString();
    return (host.indexOf(':') >= 0 ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  @Override
  public byte[] greeting() {
    return greeting.clone();
  }

  @Override
  public String toString() {
    return "Peer[" + format(socketAddress) + "]";
  }
}
