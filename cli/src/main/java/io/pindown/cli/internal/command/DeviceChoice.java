package io.pindown.cli.internal.command;

import io.pindown.Device;
import io.pindown.Pindown;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The open device that a command works on. Choosing it asks no driver that is not needed, so a
 * command on one device loads no other device's library.
 *
 * @param why the reason for the choice, for people
 */
public record DeviceChoice(Device device, String why) implements AutoCloseable {
  /** Opens the named device, else the default hardware, else the simulator. */
  public static DeviceChoice open(Pindown pindown, @Nullable String named) {
    if (named != null) {
      Device device = pindown.open(named);
      return new DeviceChoice(
          device, (device.isHardware() ? "hardware" : "software") + ", as named");
    }
    return defaultHardware(pindown)
        .map(device -> new DeviceChoice(device, whyDefault(device)))
        .orElseGet(() ->
            new DeviceChoice(
                pindown.open("sim"), "the simulator, since there is no RDMA hardware here"));
  }

  /** Opens the hardware that an application gets without a name, if there is any. */
  public static Optional<Device> defaultHardware(Pindown pindown) {
    try {
      return Optional.of(pindown.open());
    } catch (PindownException e) {
      if (e.reason() == Reason.NOT_FOUND) {
        return Optional.empty();
      }
      throw e;
    }
  }

  @Override
  public void close() {
    device.close();
  }

  private static String whyDefault(Device device) {
    List<Port> ports = device.ports();
    if (ports.isEmpty()) {
      return "the first hardware device";
    }
    return ports.stream().anyMatch(port -> port.state() == Port.State.ACTIVE)
        ? "the first hardware device with an active port"
        : "the first hardware device, since none has an active port";
  }
}
