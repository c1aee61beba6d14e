package io.pindown.core.internal.connect;

import io.pindown.EndpointAddress;
import io.pindown.Peer;

/** An endpoint or a connection of a work queue, as a handshake needs it. */
public interface Connectable extends AutoCloseable {
  /** Returns what the peer connects to. */
  EndpointAddress address();

  /** Connects to the peer. */
  void connect(EndpointAddress peer);

  /** Takes over the socket of a finished handshake. */
  void attach(ControlSocket socket, Peer peer);

  @Override
  void close();
}
