package io.pindown.it.fabric;

import io.pindown.Pindown;
import io.pindown.driver.libfabric.internal.Provider;
import io.pindown.testkit.DriverConformance;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** tcp, and the code for EFA on the datagram endpoints that libfabric builds over TCP. */
@ParameterizedClass
@EnumSource(names = {"TCP", "TCP_DATAGRAMS"})
class FabricConformanceTest extends DriverConformance {
  private final Provider provider;

  FabricConformanceTest(Provider provider) {
    this.provider = provider;
  }

  @Override
  protected Pindown pindown() {
    return Pair.pindown(provider);
  }

  @Override
  protected String device() {
    return "fabric:tcp";
  }
}
