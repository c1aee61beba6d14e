package io.pindown;

import java.net.InetSocketAddress;

/** The other end of a connection that was made through a listener. Immutable. */
public interface Peer {
  /** The most bytes that a greeting may have. */
  int MAX_GREETING = 4096;

  /** Returns the peer's TCP address. */
  InetSocketAddress socketAddress();

  /** Returns a copy of the bytes that the peer sent while it connected; there may be none. */
  byte[] greeting();
}
