package io.pindown.testsupport;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * A device in the made-up sysfs tree of {@link FakeVerbs}. It starts as InfiniBand with one active
 * port, on no bus.
 */
public final class FakeDevice {
  /**
   * A family whose limits and quirks the fake has, as {@code fake-verbs-parts/profiles.h} lists
   * them.
   */
  public enum Profile {
    /** ConnectX-5. */
    MLX5(0x15b3, 0x1017, "mlx5_core"),
    /** InfiniHost III. */
    MTHCA(0x15b3, 0x6282, "ib_mthca"),
    /** Intel E810, as RoCE. */
    IRDMA(0x8086, 0x1592, "ice"),
    /** Broadcom NetXtreme-E. */
    BNXT_RE(0x14e4, 0x1750, "bnxt_en"),
    /** Chelsio T6, which is iWARP. Its network interface is the loopback one. */
    CXGB4(0x1425, 0x6401, "cxgb4"),
    /** Elastic Fabric Adapter. */
    EFA(0x1d0f, 0xefa1, "efa");

    private final int vendor;
    private final int device;
    private final String kernelDriver;

    Profile(int vendor, int device, String kernelDriver) {
      this.vendor = vendor;
      this.device = device;
      this.kernelDriver = kernelDriver;
    }
  }

  private static final int EIO = 5;
  private static final int IBV_EVENT_CQ_ERR = 0;
  private static final int IBV_EVENT_DEVICE_FATAL = 8;
  private static final int IBV_EVENT_PORT_ACTIVE = 9;
  private static final int IBV_EVENT_PORT_ERR = 10;
  private static final int IBV_EVENT_SRQ_ERR = 14;

  /** For each call that releases something, the calls that create it. */
  private static final Map<String, List<String>> RELEASES =
      Map.of(
          "close_device", List.of("open_device"),
          "dealloc_mw", List.of("alloc_mw"),
          "dealloc_pd", List.of("alloc_pd"),
          "dereg_mr", List.of("reg_mr", "reg_dmabuf_mr"),
          "destroy_comp_channel", List.of("create_comp_channel"),
          "destroy_cq", List.of("create_cq"),
          "destroy_id", List.of("create_id"),
          "destroy_srq", List.of("create_srq"),
          "destroy_qp", List.of("create_qp"));

  private final Path folder;

  FakeDevice(Path folder) {
    this.folder = folder;
    sysfs("fake/calls", "").sysfs("ports/1/link_layer", "InfiniBand");
  }

  /** Makes it a member of a family. Knobs that are {@link #set} still win. */
  public FakeDevice profile(Profile profile) {
    return pci(profile.vendor, profile.device)
        .kernelDriver(profile.kernelDriver)
        .sysfs("ports/1/gid_attrs/ndevs/0", "lo")
        .sysfs("fake/profile", profile.name().toLowerCase(Locale.ROOT));
  }

  /** Takes a port up or down, and raises the event. */
  public void changePort(int port, boolean active) {
    set("port" + port + ".state", active ? 4 : 1);
    raise(active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR, port);
  }

  /**
   * Does what a reset or a removal does: nothing completes any more, and every call to the kernel
   * fails with EIO. Such a device releases nothing, so {@link #forgetCalls} at the end.
   *
   * @param withEvent whether the kernel announces it, which old ones do not
   */
  public void remove(boolean withEvent) {
    set("stalled", 1);
    String calls =
        "query_device query_port alloc_pd dealloc_pd reg_mr dereg_mr create_cq destroy_cq"
            + " create_srq destroy_srq create_qp destroy_qp to_init to_rtr to_rts to_error";
    for (String call : calls.split(" ", -1)) {
      fail(call, EIO);
    }
    if (withEvent) {
      raise(IBV_EVENT_DEVICE_FATAL, 0);
    }
  }

  /** Reports that the newest completion queue, or else the newest shared receive queue, failed. */
  public void failQueue(boolean completions) {
    raise(completions ? IBV_EVENT_CQ_ERR : IBV_EVENT_SRQ_ERR, 0);
  }

  /** Makes it a PCI function. */
  public FakeDevice pci(int vendor, int device) {
    return sysfs("device/vendor", "0x%04x\n".formatted(vendor))
        .sysfs("device/device", "0x%04x\n".formatted(device));
  }

  /** Binds it to a kernel driver. */
  public FakeDevice kernelDriver(String name) {
    Path driver = Path.of("../../../bus/pci/drivers", name);
    Unchecked.call(() -> Files.createSymbolicLink(place("device/driver"), driver));
    return this;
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
   * Sets one of the values that the fake reads with {@code knob}, such as {@code max_mr_size},
   * {@code refused_access} or {@code port1.state}.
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
    // Atomically, since a progress thread may be reading.
    Unchecked.call(
        () -> Files.move(Files.writeString(place("new"), text), place(name), ATOMIC_MOVE));
    return this;
  }

  private Path place(String name) throws IOException {
    Files.createDirectories(folder.resolve(name).getParent());
    return folder.resolve(name);
  }

  /** Returns the arguments of each successful call of one name, oldest first. */
  public List<String> calls(String name) {
    return named(name, withoutKeyTrials(log()));
  }

  private List<String> log() {
    return Unchecked.call(() -> Files.readAllLines(folder.resolve("fake/calls")));
  }

  private static List<String> named(String name, List<String> log) {
    return log.stream()
        .filter(line -> line.split(" ", 2)[0].equals(name))
        .map(line -> line.substring(name.length()).strip())
        .toList();
  }

  /** Leaves out the domain in which each opening of the device tries its keys on 3 bytes. */
  private static List<String> withoutKeyTrials(List<String> log) {
    List<String> rest = new ArrayList<>();
    for (int line = 0; line < log.size(); line++) {
      List<String> ahead = log.subList(line, log.size());
      boolean trial =
          ahead.size() > 1
              && ahead.getFirst().equals("alloc_pd")
              && ahead.get(1).contains(" length=3 ");
      if (trial && ahead.contains("dealloc_pd")) {
        line += ahead.indexOf("dealloc_pd");
      } else {
        rest.add(log.get(line));
      }
    }
    return rest;
  }

  /** Empties the log, for a test that leaves something behind on purpose. */
  public void forgetCalls() {
    sysfs("fake/calls", "");
  }

  /** Returns the calls that were not undone as often as they were made. */
  public List<String> unreleased() {
    List<String> log = log();
    return RELEASES.entrySet().stream()
        .filter(pair ->
            pair.getValue().stream().mapToInt(creator -> named(creator, log).size()).sum()
                != named(pair.getKey(), log).size())
        .map(pair -> pair.getValue().getFirst())
        .sorted()
        .toList();
  }

  /** Writes an asynchronous event to the FIFO of each open context. */
  private void raise(int type, int port) {
    byte[] event =
        ByteBuffer.allocate(8).order(ByteOrder.nativeOrder()).putInt(type).putInt(port).array();
    try (var fifos = Files.newDirectoryStream(folder.resolve("fake"), "events.*")) {
      for (Path fifo : fifos) {
        Files.write(fifo, event, StandardOpenOption.WRITE);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
