package io.pindown.it.conformance;

import io.pindown.testkit.DriverConformance;
import org.junit.jupiter.api.Tag;

/** The generic verbs driver on the kernel's iWARP. */
@Tag("guest")
class SoftIwarpConformanceTest extends DriverConformance {
  @Override
  protected String device() {
    return "siw0";
  }
}
