package io.pindown.it.examples;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A port of Linux's NVMe-oF target in the guest, for one subsystem whose namespace 1 is a RAM disk.
 * No port is ever deleted: that waits for all the target's requests, and on Soft-iWARP the kernel
 * sometimes loses one when a connection ends in mid-transfer.
 */
final class NvmeTarget {
  static final String NAME = "nqn.2026-01.io.pindown:test";
  static final Path DISK = Path.of("/dev/ram0");

  private static final Path SUBSYSTEM = Path.of("/sys/kernel/config/nvmet/subsystems", NAME);
  private static final Path NAMESPACE = SUBSYSTEM.resolve("namespaces/1");
  private static final Path PORTS = Path.of("/sys/kernel/config/nvmet/ports");

  private static int nextPort = 4420;

  final InetSocketAddress address;
  private final Path link;

  /** Listens at an address, which picks the device. */
  NvmeTarget(InetAddress host) throws IOException {
    address = new InetSocketAddress(host, nextPort++);
    if (Files.notExists(SUBSYSTEM)) {
      Files.writeString(Files.createDirectory(SUBSYSTEM).resolve("attr_allow_any_host"), "1");
      Files.writeString(Files.createDirectory(NAMESPACE).resolve("device_path"), DISK.toString());
      Files.writeString(NAMESPACE.resolve("enable"), "1");
    }
    String number = Integer.toString(address.getPort());
    Path port = Files.createDirectory(PORTS.resolve(number));
    Files.writeString(port.resolve("addr_trtype"), "rdma");
    Files.writeString(port.resolve("addr_adrfam"), "ipv4");
    Files.writeString(port.resolve("addr_traddr"), host.getHostAddress());
    Files.writeString(port.resolve("addr_trsvcid"), number);
    link = Files.createSymbolicLink(port.resolve("subsystems").resolve(NAME), SUBSYSTEM);
  }

  /** Stops listening, and drops its hosts. */
  void goAway() throws IOException {
    Files.deleteIfExists(link);
  }
}
