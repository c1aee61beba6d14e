package io.pindown.examples;

import io.pindown.Device;
import io.pindown.DeviceInfo;
import io.pindown.DriverInfo;
import io.pindown.Pindown;

/** Lists what is installed, then opens the device that is named, or hardware, or a simulator. */
public final class ChooseDriver {
  void main(String[] args) {
    Pindown pindown = Pindown.load();
    for (DriverInfo driver : pindown.drivers()) {
      System.out.printf("driver %-12s %s%n", driver.name(), driver.problem().orElse("ready"));
    }
    for (DeviceInfo device : pindown.devices()) {
      System.out.printf("device %-12s %s%n", device.name(), device.description());
    }

    // Pindown never falls back to the simulator by itself, since no peer could use its keys.
    boolean hardware = pindown.devices().stream().anyMatch(DeviceInfo::isHardware);
    // Without a name, open() takes an adapter whose port is active.
    // A name may carry options: "mlx5_0?driver=verbs" overrides the choice of driver.
    try (Device device =
        args.length > 0
            ? pindown.open(args[0])
            : hardware ? pindown.open() : pindown.open("sim:mthca")) {
      System.out.printf(
          "Opened %s with driver %s; it grants %s%n",
          device.name(), device.driver(), device.capabilities().access());
    }
  }
}
