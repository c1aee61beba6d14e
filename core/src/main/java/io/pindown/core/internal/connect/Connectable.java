package io.pindown.core.internal.connect;

import io.pindown.Disconnect;
import io.pindown.EndpointAddress;
import io.pindown.Peer;
import java.util.Optional;

/** An endpoint or a connection of a work queue, as a handshake needs it. */
public interface Connectable extends AutoCloseable {
  /** Returns what the peer connects to. */
  EndpointAddress address();

  /** Connects to the peer. */
  void connect(EndpointAddress peer);

  /** Has the socket of an unfinished handshake closed as soon as this end has ended. */
  void closeOnEnd(ControlSocket socket);

  /** Returns how this end has ended, if it has. */
  Optional<Disconnect> disconnection();

  /** Takes over the socket of a finished handshake. */
  void attach(ControlSocket socket, Peer peer);

  @Override
  void close();
}
