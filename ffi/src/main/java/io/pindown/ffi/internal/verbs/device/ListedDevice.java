package io.pindown.ffi.internal.verbs.device;

import io.pindown.ffi.internal.generated.verbs.ibv_device;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Optional;
import java.util.StringJoiner;

/** A device that libibverbs lists, with what sysfs says of it. */
public final class ListedDevice {
  private final MemorySegment handle;
  private final String name;
  private final String node;
  private final int transport;
  private final Path sysfs;
  private final Optional<Integer> vendorId;
  private final Optional<Integer> deviceId;
  private final Optional<String> kernelDriver;

  ListedDevice(MemorySegment pointer) {
    handle = pointer.reinterpret(ibv_device.sizeof());
    name = ibv_device.name(handle).getString(0);
    node = "/dev/infiniband/" + ibv_device.dev_name(handle).getString(0);
    transport = ibv_device.transport_type(handle);
    sysfs = Path.of(ibv_device.ibdev_path(handle).getString(0));
    vendorId = Sysfs.number(sysfs.resolve("device/vendor"));
    deviceId = Sysfs.number(sysfs.resolve("device/device"));
    kernelDriver = Sysfs.linkName(sysfs.resolve("device/driver"));
  }

  /** Returns the name that libibverbs gives it. */
  public String name() {
    return name;
  }

  /** Returns whether it is a PCI function with these ids. */
  public boolean hasPciId(int vendor, int device) {
    return vendorId.equals(Optional.of(vendor)) && deviceId.equals(Optional.of(device));
  }

  /** Returns the kernel driver of its parent device; a software device has none. */
  public Optional<String> kernelDriver() {
    return kernelDriver;
  }

  /** Returns one line for people, without opening the device. */
  public String description() {
    StringJoiner parts = new StringJoiner(", ");
    parts.add(kind());
    if (vendorId.isPresent() && deviceId.isPresent()) {
      parts.add("PCI %04x:%04x".formatted(vendorId.get(), deviceId.get()));
    }
    kernelDriver.ifPresent(driver -> parts.add("kernel driver " + driver));
    Sysfs.text(sysfs.resolve("parent")).ifPresent(link -> parts.add("in software over " + link));
    return parts.toString();
  }

  /** Returns the {@code ibv_device*}, valid while its list or a context of it is open. */
  MemorySegment handle() {
    return handle;
  }

  /** Returns the character device through which it is opened. */
  String node() {
    return node;
  }

  Path sysfs() {
    return sysfs;
  }

  /** Returns the NUMA node that it is attached to, where that is known. */
  public Optional<Integer> numaNode() {
    return Sysfs.number(sysfs.resolve("device/numa_node")).filter(number -> number >= 0);
  }

  /** Returns why it has no reliable-connection queue pairs, as a clause. */
  public Optional<String> whyNoEndpoints() {
    return hasInfiniBandTransport() || isIwarp()
        ? Optional.empty()
        : Optional.of("it is not InfiniBand, RoCE or iWARP");
  }

  boolean isIwarp() {
    return transport == verbs_h.IBV_TRANSPORT_IWARP();
  }

  /** Returns whether it is InfiniBand or RoCE, and not iWARP or EFA. */
  boolean hasInfiniBandTransport() {
    return transport == verbs_h.IBV_TRANSPORT_IB();
  }

  private String kind() {
    if (!hasInfiniBandTransport()) {
      return isIwarp() ? "iWARP device" : "RDMA device";
    }
    return Sysfs.text(sysfs.resolve("ports/1/link_layer"))
        .map(layer -> layer.equals("Ethernet") ? "RoCE device" : "InfiniBand device")
        .orElse("RDMA device");
  }
}
