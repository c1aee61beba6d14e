package io.pindown.testkit;

import io.pindown.Pindown;
import io.pindown.core.PindownBuilder;
import io.pindown.driver.sim.SimulatorDriver;
import io.pindown.spi.DeviceOptions;
import io.pindown.spi.Discovery;
import io.pindown.spi.Driver;
import io.pindown.spi.DriverContext;
import io.pindown.spi.DriverDevice;
import io.pindown.spi.model.Model;
import java.util.Optional;

/** A driver with one defect, in its model or in the device around it. */
record BrokenDriver(Defect defect) implements Driver {
  static final String DEVICE = "sim:broken";

  private static final Driver SIMULATOR = new SimulatorDriver();

  static Pindown with(Defect defect) {
    return PindownBuilder.empty().driver(new BrokenDriver(defect)).build();
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public String name() {
    return "broken";
  }

  @Override
  public String description() {
    return defect.name();
  }

  @Override
  public Optional<Model> model(DeviceOptions options) {
    return Optional.of(new BrokenModel(defect, options.number("maxRegions", 1 << 16, 1, 1 << 16)));
  }

  @Override
  public Discovery discover(DriverContext context) {
    return SIMULATOR.discover(context);
  }

  @Override
  public DriverDevice open(String device, DeviceOptions options, DriverContext context) {
    DriverDevice real = SIMULATOR.open(device, options, context);
    return defect.isOfAQueue()
        ? new BrokenQueueDevice(defect, real)
        : new BrokenDevice(defect, real);
  }
}
