package io.pindown.cli.internal.command;

import io.pindown.DeviceInfo;
import io.pindown.Pindown;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The device that a command works on.
 *
 * @param name what to open
 * @param hardware whether it is a kernel device
 * @param why the reason for the choice, for people
 */
public record DeviceChoice(String name, boolean hardware, String why) {
  /** Takes the named device, else the first hardware, else the simulator. */
  public static DeviceChoice of(Pindown pindown, @Nullable String named) {
    List<String> hardware =
        pindown.devices().stream().filter(DeviceInfo::isHardware).map(DeviceInfo::name).toList();
    if (named != null) {
      String bare = named.split("\\?", 2)[0].strip();
      boolean real = hardware.stream().anyMatch(bare::equalsIgnoreCase);
      return new DeviceChoice(named, real, real ? "hardware, as named" : "simulated, as named");
    }
    return hardware.isEmpty()
        ? new DeviceChoice("sim", false, "the simulator, since there is no RDMA hardware here")
        : new DeviceChoice(hardware.getFirst(), true, "the first hardware device");
  }
}
