package io.pindown.driver.sim.internal;

import io.pindown.Port;
import java.util.List;
import java.util.OptionalLong;

/** The one port of a simulated device. It is on no real network, so it has no rate or address. */
record SimPort(State state) implements Port {
  static final int NUMBER = 1;

  @Override
  public int number() {
    return NUMBER;
  }

  @Override
  public LinkLayer linkLayer() {
    return LinkLayer.UNSPECIFIED;
  }

  @Override
  public OptionalLong bitsPerSecond() {
    return OptionalLong.empty();
  }

  @Override
  public int mtu() {
    return 4096;
  }

  @Override
  public List<String> addresses() {
    return List.of();
  }
}
