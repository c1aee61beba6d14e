package io.pindown.it.fabric;

import io.pindown.Pindown;
import io.pindown.driver.libfabric.internal.Provider;
import io.pindown.testkit.DriverConformance;

/** The code for EFA, on the datagram endpoints that libfabric builds over TCP. */
class DatagramConformanceTest extends DriverConformance {
  @Override
  protected Pindown pindown() {
    return Pair.pindown(Provider.TCP_DATAGRAMS);
  }

  @Override
  protected String device() {
    return "fabric:tcp";
  }
}
