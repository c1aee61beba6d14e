package io.pindown;

import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Set;

/** The other end of a connection that was made through a listener. Immutable. */
public interface Peer {
  /** The most bytes that a greeting may have. {@link Handshake#RDMA_CM} allows fewer. */
  int MAX_GREETING = 4096;

  /** Returns the peer's IP address and port. */
  InetSocketAddress socketAddress();

  /** Returns our own IP address and port in that connection. */
  InetSocketAddress localAddress();

  /** Returns a copy of the bytes that the peer sent while it connected; there may be none. */
  byte[] greeting();

  /** Returns the chain that TLS has verified, the peer's own certificate first; else nothing. */
  List<X509Certificate> certificates();

  /** Returns what the connection does not promise, because of its handshake or its device. */
  Set<Promise> lacks();
}
