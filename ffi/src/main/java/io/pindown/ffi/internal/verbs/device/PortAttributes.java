package io.pindown.ffi.internal.verbs.device;

import io.pindown.Port;
import io.pindown.Port.LinkLayer;
import io.pindown.Port.State;
import io.pindown.ffi.internal.generated.verbs.ibv_gid;
import io.pindown.ffi.internal.generated.verbs.ibv_port_attr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.PortSnapshot;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What {@code ibv_query_port} said of a port. Its tables are read anew at each call.
 *
 * @param number the port's number, from 1
 * @param needsGlobalRoute whether its packets need a global route header
 * @param lid its local address, on InfiniBand
 * @param mtu its {@code ibv_mtu}, from 1 for 256 bytes to 5 for 4096
 * @param maxMessage the length of the largest message, at most {@link #MAX_MESSAGE}
 */
public record PortAttributes(
    DeviceContext device,
    int number,
    State state,
    LinkLayer linkLayer,
    boolean needsGlobalRoute,
    int lid,
    int mtu,
    long maxMessage,
    int gidSlots,
    int pkeySlots) {
  /**
   * The most bytes that we put in one work request or buffer. The transport allows 2 GiB, and mthca
   * reports that, but it takes the top bit of a buffer's length to mean inline data.
   */
  public static final long MAX_MESSAGE = 1L << 30;

  /** An address handle has one byte for the index. */
  private static final int MAX_GID_SLOTS = 256;

  private static final int FULL_MEMBER = 0x8000;

  /** Sysfs writes a rate as "2.5 Gb/sec (1X SDR)". */
  private static final Pattern RATE = Pattern.compile("(\\d+(\\.\\d+)?) Gb/sec.*");

  static PortAttributes query(DeviceContext device, int number) {
    try (Arena arena = Arena.ofConfined()) {
      // Zeroed, as the exported function fills in only the fields of an older layout.
      MemorySegment port = ibv_port_attr.allocate(arena);
      Verbs.check("ibv_query_port", verbs_h.ibv_query_port(device.handle(), (byte) number, port));
      boolean ethernet = ibv_port_attr.link_layer(port) == verbs_h.IBV_LINK_LAYER_ETHERNET();
      // Old kernels name no link layer on InfiniBand, and EFA has none.
      LinkLayer otherwise =
          device.listed().isInfiniBandOrRoce() ? LinkLayer.INFINIBAND : LinkLayer.UNSPECIFIED;
      int state = ibv_port_attr.state(port);
      State inactive = state >= verbs_h.IBV_PORT_INIT() ? State.INITIALIZING : State.DOWN;
      long reported = Integer.toUnsignedLong(ibv_port_attr.max_msg_sz(port));
      return new PortAttributes(
          device,
          number,
          state >= verbs_h.IBV_PORT_ACTIVE() ? State.ACTIVE : inactive,
          ethernet ? LinkLayer.ETHERNET : otherwise,
          ethernet || (ibv_port_attr.flags(port) & verbs_h.IBV_QPF_GRH_REQUIRED()) != 0,
          Short.toUnsignedInt(ibv_port_attr.lid(port)),
          ibv_port_attr.active_mtu(port),
          Math.min(MAX_MESSAGE, DeviceLimits.orUnlimited(reported)),
          Math.min(ibv_port_attr.gid_tbl_len(port), MAX_GID_SLOTS),
          Short.toUnsignedInt(ibv_port_attr.pkey_tbl_len(port)));
    }
  }

  public boolean isActive() {
    return state == State.ACTIVE;
  }

  public int mtuBytes() {
    return 128 << mtu;
  }

  /** Returns the state as it would follow "the port is". */
  public String stateInWords() {
    return switch (state) {
      case ACTIVE -> "active";
      case INITIALIZING -> "waiting for a subnet manager";
      case DOWN -> "down";
    };
  }

  /** Returns the port as the API shows it. */
  public Port describe() {
    Stream<String> local =
        linkLayer == LinkLayer.INFINIBAND && lid != 0 ? Stream.of("LID " + lid) : Stream.empty();
    Stream<String> global = routes().stream().map(route -> route.gid().address().getHostAddress());
    Matcher gigabits = RATE.matcher(text("rate").orElse(""));
    // A port without a link still shows some rate.
    OptionalLong bits =
        state != State.DOWN && gigabits.matches()
            ? OptionalLong.of(Math.round(Double.parseDouble(gigabits.group(1)) * 1e9))
            : OptionalLong.empty();
    return new PortSnapshot(
        number,
        state,
        linkLayer,
        bits,
        mtuBytes(),
        Stream.concat(local, global).distinct().toList());
  }

  /** Returns a route for each GID in use. They come and go with the interface's addresses. */
  public List<Route> routes() {
    if (device.isIwarp()) {
      List<Gid> gids = interfaceAddresses().map(Gid::ofIwarp).toList();
      return IntStream.range(0, gids.size())
          .mapToObj(i -> new Route(this, i, gids.get(i), 0))
          .toList();
    }
    return IntStream.range(0, gidSlots).mapToObj(this::route).flatMap(Optional::stream).toList();
  }

  /** Returns one of the {@link #routes}, which take up to 256 system calls to read. */
  Optional<Route> route(int gidIndex) {
    return device.isIwarp()
        ? routes().stream().skip(gidIndex).findFirst()
        : gid(gidIndex).map(gid -> new Route(this, gidIndex, gid, 0));
  }

  /** Returns the index of the first partition of which it is a full member, or else 0. */
  int fullMembership() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment key = arena.allocate(Short.BYTES);
      for (int index = 0; index < pkeySlots; index++) {
        // The number of the partition is in the other bits, and 0 marks an unused entry.
        if (verbs_h.ibv_query_pkey(device.handle(), (byte) number, index, key) == 0
            && key.asByteBuffer().getChar() > FULL_MEMBER) {
          return index;
        }
      }
      return 0;
    }
  }

  private Optional<Gid> gid(int index) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment raw = ibv_gid.allocate(arena);
      if (index >= gidSlots
          || verbs_h.ibv_query_gid(device.handle(), (byte) number, index, raw) != 0) {
        return Optional.empty();
      }
      Gid gid =
          Gid.read(
              raw.asByteBuffer(),
              linkLayer == LinkLayer.INFINIBAND ? Gid.Type.INFINIBAND : Gid.Type.OTHER);

      return Optional.of(gid)
          .filter(Gid::isInUse)
          .map(used -> linkLayer == LinkLayer.ETHERNET ? asRoce(used, index) : used);
    }
  }

  private Gid asRoce(Gid gid, int index) {
    Gid.Type version =
        text("gid_attrs/types/" + index)
            .map(text -> text.endsWith("v2") ? Gid.Type.ROCE_V2 : Gid.Type.ROCE_V1)
            .orElse(Gid.Type.ROCE);
    return new Gid(gid.prefix(), gid.suffix(), version);
  }

  /** Old kernels do not name the interface, but its hardware address is the start of GID 0. */
  private Stream<InetAddress> interfaceAddresses() {
    Optional<String> name = text("gid_attrs/ndevs/0");
    byte[] hardware = Arrays.copyOf(gid(0).map(Gid::bytes).orElse(new byte[0]), 6);
    List<InetAddress> found = new ArrayList<>();
    try {
      for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
        if (name.equals(Optional.of(each.getName()))
            || Arrays.equals(each.getHardwareAddress(), hardware)) {
          each.inetAddresses().forEach(found::add);
        }
      }
    } catch (SocketException _) {
      // An interface went away meanwhile.
    }
    return found.stream().filter(address -> !address.isLinkLocalAddress());
  }

  private Optional<String> text(String file) {
    return device.listed().text("ports/" + number + "/" + file);
  }
}
