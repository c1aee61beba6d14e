package ${package};

import io.pindown.testkit.DriverConformance;

#if ($dataPath == "true")
/** Runs Pindown's conformance kit on the device. */
#else
/** Runs Pindown's conformance kit on the model. A second class can name a real device. */
#end
class ${classPrefix}ConformanceTest extends DriverConformance {
  @Override
  protected String device() {
#if ($dataPath == "true")
    return "${driverName}0";
#else
    return "sim:${driverName}";
#end
  }
}
