package io.pindown.it.examples;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** Linux's NVMe-oF target in the guest, with one subsystem whose namespace 1 is a RAM disk. */
final class NvmeTarget implements AutoCloseable {
  static final String NAME = "nqn.2026-01.io.pindown:test";
  static final Path DISK = Path.of("/dev/ram0");

  private static final Path SUBSYSTEM = Path.of("/sys/kernel/config/nvmet/subsystems", NAME);
  private static final Path NAMESPACE = SUBSYSTEM.resolve("namespaces/1");
  private static final Path PORT = Path.of("/sys/kernel/config/nvmet/ports/1");
  private static final Path LINK = PORT.resolve("subsystems").resolve(NAME);

  private static int nextPort = 4420;

  final InetSocketAddress address;

  /** Listens at an address, which picks the device. */
  NvmeTarget(InetAddress host) throws IOException {
    address = new InetSocketAddress(host, nextPort++);
    Files.writeString(Files.createDirectory(SUBSYSTEM).resolve("attr_allow_any_host"), "1");
    Files.writeString(Files.createDirectory(NAMESPACE).resolve("device_path"), DISK.toString());
    Files.writeString(NAMESPACE.resolve("enable"), "1");
    Files.writeString(Files.createDirectory(PORT).resolve("addr_trtype"), "rdma");
    Files.writeString(PORT.resolve("addr_adrfam"), "ipv4");
    Files.writeString(PORT.resolve("addr_traddr"), host.getHostAddress());
    Files.writeString(PORT.resolve("addr_trsvcid"), Integer.toString(address.getPort()));
    Files.createSymbolicLink(LINK, SUBSYSTEM);
  }

  /** Stops listening, and drops its hosts. */
  void goAway() throws IOException {
    Files.deleteIfExists(LINK);
  }

  @Override
  public void close() throws IOException {
    goAway();
    Files.delete(PORT);
    Files.delete(NAMESPACE);
    Files.delete(SUBSYSTEM);
  }
}
