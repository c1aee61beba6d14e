package io.pindown.it.conformance;

import io.pindown.testkit.DriverConformance;
import org.junit.jupiter.api.Tag;

/** The generic verbs driver on a real kernel device. */
@Tag("guest")
class SoftRoceConformanceTest extends DriverConformance {
  @Override
  protected String device() {
    return "rxe0";
  }
}
