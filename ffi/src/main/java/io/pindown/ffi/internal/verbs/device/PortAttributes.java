package io.pindown.ffi.internal.verbs.device;

import io.pindown.Port;
import io.pindown.Port.LinkLayer;
import io.pindown.Port.State;
import io.pindown.ffi.internal.generated.verbs.ibv_port_attr;
import io.pindown.ffi.internal.generated.verbs.verbs_h;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.PortSnapshot;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What {@code ibv_query_port} said of a port.
 *
 * @param number the port's number, from 1
 * @param state whether it carries traffic
 * @param linkLayer the kind of network
 * @param needsGlobalRoute whether its packets need a global route header
 * @param lid its local address, on InfiniBand
 * @param mtu its {@code ibv_mtu}, from 1 for 256 bytes to 5 for 4096
 * @param maxMessage the length of the largest message, at most {@link #MAX_MESSAGE}
 * @param gidSlots the size of its GID table
 * @param pkeySlots the size of its table of partition keys
 */
public record PortAttributes(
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

  /** Sysfs writes a rate as "2.5 Gb/sec (1X SDR)". */
  private static final Pattern RATE = Pattern.compile("(\\d+(\\.\\d+)?) Gb/sec.*");

  static PortAttributes query(ListedDevice device, MemorySegment context, int number) {
    try (Arena arena = Arena.ofConfined()) {
      // Zeroed, as the exported function fills in only the fields of an older layout.
      MemorySegment port = ibv_port_attr.allocate(arena);
      Verbs.check("ibv_query_port", verbs_h.ibv_query_port(context, (byte) number, port));
      boolean ethernet = ibv_port_attr.link_layer(port) == verbs_h.IBV_LINK_LAYER_ETHERNET();
      // Old kernels name no link layer on InfiniBand, and EFA has none.
      LinkLayer otherwise =
          device.hasInfiniBandTransport() ? LinkLayer.INFINIBAND : LinkLayer.UNSPECIFIED;
      long reported = Integer.toUnsignedLong(ibv_port_attr.max_msg_sz(port));
      return new PortAttributes(
          number,
          state(ibv_port_attr.state(port)),
          ethernet ? LinkLayer.ETHERNET : otherwise,
          ethernet || (ibv_port_attr.flags(port) & verbs_h.IBV_QPF_GRH_REQUIRED()) != 0,
          Short.toUnsignedInt(ibv_port_attr.lid(port)),
          ibv_port_attr.active_mtu(port),
          Math.min(MAX_MESSAGE, DeviceLimits.orUnlimited(reported)),
          Math.min(ibv_port_attr.gid_tbl_len(port), MAX_GID_SLOTS),
          Short.toUnsignedInt(ibv_port_attr.pkey_tbl_len(port)));
    }
  }

  /** Returns whether the port carries traffic. */
  public boolean isActive() {
    return state == State.ACTIVE;
  }

  /** Returns the MTU in bytes. */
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

  /** Returns the link layer's usual name. */
  public String linkLayerInWords() {
    return switch (linkLayer) {
      case INFINIBAND -> "InfiniBand";
      case ETHERNET -> "Ethernet";
      case UNSPECIFIED -> "unspecified";
    };
  }

  /** Returns the port as the API shows it. */
  Port describe(Iterable<Gid> gids, Optional<String> rate) {
    List<String> addresses = new ArrayList<>();
    if (linkLayer == LinkLayer.INFINIBAND && lid != 0) {
      addresses.add("LID " + lid);
    }
    gids.forEach(gid -> addresses.add(gid.address().getHostAddress()));
    Matcher gigabits = RATE.matcher(rate.orElse(""));
    // A port without a link still shows some rate.
    OptionalLong bits =
        state != State.DOWN && gigabits.matches()
            ? OptionalLong.of(Math.round(Double.parseDouble(gigabits.group(1)) * 1e9))
            : OptionalLong.empty();
    return new PortSnapshot(
        number, state, linkLayer, bits, mtuBytes(), addresses.stream().distinct().toList());
  }

  private static State state(int state) {
    if (state >= verbs_h.IBV_PORT_ACTIVE()) {
      return State.ACTIVE;
    }
    return state == verbs_h.IBV_PORT_INIT() || state == verbs_h.IBV_PORT_ARMED()
        ? State.INITIALIZING
        : State.DOWN;
  }
}
