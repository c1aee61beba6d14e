package io.pindown;

import java.util.List;
import java.util.OptionalLong;

/** A snapshot of one port of a device. Drivers and mocks implement it. */
public interface Port {
  /** Whether a port carries traffic. Constants may be added. */
  enum State {
    /** It has no link. */
    DOWN,
    /** It has a link, but is not set up: on InfiniBand, no subnet manager has configured it. */
    INITIALIZING,
    /** It carries traffic. */
    ACTIVE
  }

  /** The kind of network. Constants may be added. */
  enum LinkLayer {
    /** InfiniBand. */
    INFINIBAND,
    /** Ethernet: RoCE, iWARP or TCP. */
    ETHERNET,
    /** Neither, or the device does not say. */
    UNSPECIFIED
  }

  /** Returns the port's number, counted from 1. */
  int number();

  /** Returns whether the port carries traffic. */
  State state();

  /** Returns the kind of network. */
  LinkLayer linkLayer();

  /** Returns the link's rate, where it is known. */
  OptionalLong bitsPerSecond();

  /** Returns the most bytes of payload in one packet. */
  int mtu();

  /** Returns the port's addresses as people write them: IP addresses, GIDs or a LID. */
  List<String> addresses();
}
