package io.pindown.it.fabric;

import io.pindown.testkit.DriverConformance;

class FabricConformanceTest extends DriverConformance {
  @Override
  protected String device() {
    return "fabric:tcp";
  }
}
