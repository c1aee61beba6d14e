package io.pindown.ffi.internal.verbs;

import io.pindown.PindownException;
import io.pindown.ffi.internal.os.Libc;
import io.pindown.ffi.internal.os.VerbsLibrary;
import io.pindown.ffi.internal.verbs.cm.CmLibrary;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.DeviceList;
import io.pindown.ffi.internal.verbs.device.ListedDevice;
import io.pindown.ffi.internal.verbs.device.PortAttributes;
import io.pindown.ffi.internal.verbs.device.Route;
import io.pindown.ffi.internal.verbs.device.Sysfs;
import java.util.List;
import java.util.Optional;

/**
 * The state of the verbs stack, for diagnosis. Problems are clauses that can follow "because".
 *
 * @param libraryProblem why libibverbs cannot be used
 * @param rdmaCmProblem why librdmacm cannot be used
 * @param listProblem why it lists no device, the above included
 * @param providers the providers that are installed, such as {@code mlx5}
 * @param kernelDevices the devices that the kernel has, whether libibverbs lists them or not
 * @param devices the devices that libibverbs lists
 */
public record VerbsReport(
    Optional<String> libraryProblem,
    Optional<String> rdmaCmProblem,
    Optional<String> listProblem,
    List<String> providers,
    List<String> kernelDevices,
    List<DeviceReport> devices) {
  /** One device. The problem is why it cannot be opened, in sentences with the remedy. */
  public record DeviceReport(
      String name, String description, Optional<String> problem, List<PortReport> ports) {}

  /**
   * One port.
   *
   * @param state "active", "down" or "waiting for a subnet manager"
   * @param linkLayer "Ethernet", "InfiniBand" or, as on EFA, "unspecified"
   * @param mtu the active MTU in bytes
   * @param gids the GIDs in use, such as "1: 192.0.2.1 (RoCE v2)"
   */
  public record PortReport(
      int number, boolean active, String state, String linkLayer, int mtu, List<String> gids) {}

  /** Looks now, opening each device for a moment. It never throws. */
  public static VerbsReport take() {
    List<String> providers =
        Sysfs.names("/etc/libibverbs.d").stream()
            .map(file -> file.replaceFirst("\\.driver$", ""))
            .toList();
    try (DeviceList devices = DeviceList.list()) {
      return new VerbsReport(
          VerbsLibrary.unavailable(),
          Libc.unavailable().or(CmLibrary::unavailable),
          devices.problem(),
          providers,
          Sysfs.kernelDevices(),
          devices.all().stream().map(VerbsReport::inspect).toList());
    }
  }

  private static DeviceReport inspect(ListedDevice device) {
    try (DeviceContext context = DeviceContext.open(device)) {
      List<PortReport> ports = context.ports().stream().map(VerbsReport::inspect).toList();
      return new DeviceReport(device.name(), device.description(), Optional.empty(), ports);
    } catch (PindownException e) {
      return new DeviceReport(
          device.name(), device.description(), Optional.ofNullable(e.getMessage()), List.of());
    }
  }

  private static PortReport inspect(PortAttributes port) {
    String linkLayer =
        switch (port.linkLayer()) {
          case INFINIBAND -> "InfiniBand";
          case ETHERNET -> "Ethernet";
          case UNSPECIFIED -> "unspecified";
        };
    List<String> gids = port.routes().stream().map(Route::toString).toList();
    return new PortReport(
        port.number(), port.isActive(), port.stateInWords(), linkLayer, port.mtuBytes(), gids);
  }
}
