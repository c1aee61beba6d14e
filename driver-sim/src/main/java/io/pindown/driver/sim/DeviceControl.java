package io.pindown.driver.sim;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Lets a test take the port of simulated devices down, or lose the devices. It acts on the devices
 * that were opened with its {@link #option()} and are open at the time of the call. Any thread may
 * use it, and it needs no closing.
 */
public final class DeviceControl {
  static final OptionValues<DeviceControl> NAMED =
      new OptionValues<>("control", DeviceControl.class);

  final Set<SimDevice> devices = ConcurrentHashMap.newKeySet();

  /** Creates a control with no devices yet. */
  public DeviceControl() {}

  /**
   * Returns the device option that puts a simulated device under this control, as in {@code
   * pindown.open("sim?" + control.option())}. It works while this object is reachable.
   */
  public String option() {
    return NAMED.optionFor(this);
  }

  /**
   * Takes the port down. New connections are refused, and a transfer to or from the device fails
   * and breaks its connection. Connections that stay idle survive.
   */
  public void portDown() {
    devices.forEach(device -> device.setPortActive(false));
  }

  /** Brings the port back up. */
  public void portUp() {
    devices.forEach(device -> device.setPortActive(true));
  }

  /**
   * Removes the device, for good. Its keys die, its pages are unpinned and its connections break.
   * Registering and deregistering then fail with {@code EIO}, as they do on Linux.
   */
  public void loseDevice() {
    devices.forEach(SimDevice::lose);
  }
}
