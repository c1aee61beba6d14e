package ${package};

import io.pindown.testkit.DriverConformance;

/** Runs Pindown's conformance kit on the model. A second class can name a real device. */
class ${classPrefix}ConformanceTest extends DriverConformance {
  @Override
  protected String device() {
    return "sim:${driverName}";
  }
}
