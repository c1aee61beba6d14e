package io.pindown.spi.connect;

import io.pindown.Peer;
import io.pindown.Promise;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;

/** What a handshake has learnt of a peer. */
public final class KnownPeer implements Peer {
  private final InetSocketAddress socketAddress;
  private final InetSocketAddress localAddress;
  private final byte[] greeting;
  private final List<X509Certificate> certificates;
  private final Set<Promise> lacks;

  /** Copies its arguments, which {@link Peer} describes. */
  public KnownPeer(
      InetSocketAddress socketAddress,
      InetSocketAddress localAddress,
      byte[] greeting,
      List<X509Certificate> certificates,
      Set<Promise> lacks) {
    this.socketAddress = socketAddress;
    this.localAddress = localAddress;
    this.greeting = greeting.clone();
    this.certificates = List.copyOf(certificates);
    this.lacks = Set.copyOf(lacks);
  }

  /** Returns {@code HOST:PORT}, with an IPv6 address in brackets. It looks nothing up. */
  public static String format(InetSocketAddress address) {
    String host = address.getHostString();
    return (host.indexOf(':') >= 0 ? "[" + host + "]" : host) + ":" + address.getPort();
  }

  @Override
  public InetSocketAddress socketAddress() {
    return socketAddress;
  }

  @Override
  public InetSocketAddress localAddress() {
    return localAddress;
  }

  @Override
  public byte[] greeting() {
    return greeting.clone();
  }

  @Override
  public List<X509Certificate> certificates() {
    return certificates;
  }

  @Override
  public Set<Promise> lacks() {
    return lacks;
  }

  @Override
  public String toString() {
    return "Peer[" + format(socketAddress) + "]";
  }
}
