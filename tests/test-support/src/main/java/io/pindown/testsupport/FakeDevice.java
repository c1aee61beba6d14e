package io.pindown.testsupport;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;

/**
 * A device in the made-up sysfs tree of {@link FakeVerbs}. It starts as InfiniBand with one active
 * port, on no bus.
 */
public final class FakeDevice {
  private static final Map<String, String> RELEASED_BY =
      Map.of(
          "open_device", "close_device",
          "alloc_pd", "dealloc_pd",
          "reg_mr", "dereg_mr",
          "create_comp_channel", "destroy_comp_channel",
          "create_cq", "destroy_cq",
          "create_qp", "destroy_qp");

  private final Path folder;

  FakeDevice(Path folder) {
    this.folder = folder;
    sysfs("fake/calls", "").sysfs("ports/1/link_layer", "InfiniBand");
  }

  /** Makes it a PCI function. */
  public FakeDevice pci(int vendor, int device) {
    return sysfs("device/vendor", "0x%04x\n".formatted(vendor))
        .sysfs("device/device", "0x%04x\n".formatted(device));
  }

  /** Binds it to a kernel driver. */
  public FakeDevice kernelDriver(String name) {
    try {
      Path link = Files.createDirectories(folder.resolve("device")).resolve("driver");
      Files.createSymbolicLink(link, Path.of("../../../bus/pci/drivers", name));
      return this;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes a port Ethernet, and gives it a GID for an IPv4 or IPv6 address and a RoCE version. */
  public FakeDevice roce(int port, int index, String address, int version) {
    byte[] bytes = InetAddress.ofLiteral(address).getAddress();
    ByteBuffer gid = ByteBuffer.allocate(16).putShort(10, (short) -1).put(16 - bytes.length, bytes);
    String knob = "port" + port + ".gid" + index;
    return set("port" + port + ".link_layer", 2)
        .set(knob + ".high", gid.getLong(0))
        .set(knob + ".low", gid.getLong(8))
        .sysfs("ports/" + port + "/link_layer", "Ethernet")
        .sysfs(
            "ports/" + port + "/gid_attrs/types/" + index,
            version == 2 ? "RoCE v2\n" : "IB/RoCE v1\n");
  }

  /**
   * Sets one of the values that {@code fake-verbs.c} reads with {@code knob}, such as {@code
   * max_mr_size}, {@code refused_access} or {@code port1.state}.
   */
  public FakeDevice set(String knob, long value) {
    return sysfs("fake/" + knob, Long.toString(value));
  }

  /** Makes a call such as {@code reg_mr} fail from now on, or with 0 work again. */
  public FakeDevice fail(String call, int errno) {
    return set("fail." + call, errno);
  }

  /** Writes a file in the device's folder, such as {@code device/numa_node}. */
  public FakeDevice sysfs(String name, String text) {
    try {
      Path file = folder.resolve(name);
      Files.createDirectories(file.getParent());
      // Atomically, since a progress thread may be reading.
      Files.move(
          Files.writeString(folder.resolve("new"), text), file, StandardCopyOption.ATOMIC_MOVE);
      return this;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the arguments of each successful call of one name, oldest first. */
  public List<String> calls(String name) {
    try {
      return Files.readAllLines(folder.resolve("fake/calls")).stream()
          .filter(line -> line.split(" ", 2)[0].equals(name))
          .map(line -> line.substring(name.length()).strip())
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Empties the log, for a test that leaves something behind on purpose. */
  public void forgetCalls() {
    sysfs("fake/calls", "");
  }

  /** Returns the calls that were not undone as often as they were made. */
  public List<String> unreleased() {
    return RELEASED_BY.entrySet().stream()
        .filter(pair -> calls(pair.getKey()).size() != calls(pair.getValue()).size())
        .map(Map.Entry::getKey)
        .sorted()
        .toList();
  }
}
