package io.pindown.ffi.internal.verbs.device;

import io.pindown.ffi.internal.generated.verbs.ibv_device;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * A device that libibverbs lists, with what sysfs says of it.
 *
 * @param handle the {@code ibv_device*}, valid while its list or a context of it is open
 * @param node the character device through which it is opened
 * @param transport the {@code ibv_transport_type}
 */
public record ListedDevice(
    MemorySegment handle, String name, String node, int transport, Path sysfs) {
  static ListedDevice at(MemorySegment pointer) {
    MemorySegment handle = pointer.reinterpret(ibv_device.sizeof());
    return new ListedDevice(
        handle,
        ibv_device.name(handle).getString(0),
        "/dev/infiniband/" + ibv_device.dev_name(handle).getString(0),
        ibv_device.transport_type(handle),
        Path.of(ibv_device.ibdev_path(handle).getString(0)));
  }

  /**
   * Returns the ids of its vendor and model, such as {@code 15b3:1017}, if it is a PCI function.
   */
  public Optional<String> pciId() {
    return text("device/vendor")
        .flatMap(vendor -> text("device/device").map(model -> vendor + ":" + model))
        .map(ids -> ids.replace("0x", ""));
  }

  /** Returns the kernel driver of its parent device; a software device has none. */
  public Optional<String> kernelDriver() {
    return Sysfs.linkName(sysfs.resolve("device/driver"));
  }

  /** Returns the NUMA node that it is attached to, where that is known. */
  public Optional<Integer> numaNode() {
    return text("device/numa_node").filter(text -> text.matches("\\d{1,9}")).map(Integer::valueOf);
  }

  /** Returns one line for people, without opening the device. */
  public String description() {
    StringJoiner parts = new StringJoiner(", ").add(kind());
    pciId().ifPresent(id -> parts.add("PCI " + id));
    kernelDriver().ifPresent(driver -> parts.add("kernel driver " + driver));
    text("parent").ifPresent(link -> parts.add("in software over " + link));
    return parts.toString();
  }

  public boolean isIwarp() {
    return transport == verbs_h.IBV_TRANSPORT_IWARP();
  }

  public boolean isInfiniBandOrRoce() {
    return transport == verbs_h.IBV_TRANSPORT_IB();
  }

  Optional<String> text(String file) {
    return Sysfs.text(sysfs.resolve(file));
  }

  private String kind() {
    return text("ports/1/link_layer")
        .filter(_ -> isInfiniBandOrRoce())
        .map(layer -> layer.equals("Ethernet") ? "RoCE device" : "InfiniBand device")
        .orElse(isIwarp() ? "iWARP device" : "RDMA device");
  }
}
