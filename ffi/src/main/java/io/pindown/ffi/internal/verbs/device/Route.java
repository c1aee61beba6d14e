package io.pindown.ffi.internal.verbs.device;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port.LinkLayer;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.SortedMap;

/**
 * The way by which a connection leaves the machine.
 *
 * @param port the port, as it was when the route was chosen
 * @param gidIndex the index of the source GID
 * @param gid the source GID
 * @param pkeyIndex the index of the partition key
 */
public record Route(PortAttributes port, int gidIndex, Gid gid, int pkeyIndex) {
  private static final int FULL_MEMBER = 0x8000;

  /** Takes what was asked for, else the first active port that has a GID, and its best GID. */
  public static Route choose(
      DeviceContext device, OptionalInt portNumber, OptionalInt gidIndex, OptionalInt pkeyIndex) {
    List<PortAttributes> candidates =
        portNumber.isPresent() ? List.of(device.port(portNumber.getAsInt())) : device.ports();
    for (PortAttributes port : candidates) {
      // Reading a whole table takes up to 256 system calls.
      if (port.isActive() && gidIndex.isPresent() && !device.isIwarp()) {
        Optional<Gid> named = device.gid(port, gidIndex.getAsInt());
        if (gidIndex.getAsInt() < port.gidSlots() && named.isPresent()) {
          int pkey = pkeyIndex.orElseGet(() -> fullMember(device, port));
          return new Route(port, gidIndex.getAsInt(), named.get(), pkey);
        }
      }
      SortedMap<Integer, Gid> gids =
          port.isActive() ? device.gids(port) : Collections.emptySortedMap();
      if (!gids.isEmpty()) {
        int index = gidIndex.orElseGet(() -> best(port, gids));
        Gid gid = gids.get(index);
        if (gid == null) {
          throw new PindownException(
              Reason.INVALID_ARGUMENT,
              "Port %d of %s has no GID at index %d. It has %s."
                  .formatted(
                      port.number(), device.name(), index, String.join(", ", inWords(gids))));
        }
        return new Route(port, index, gid, pkeyIndex.orElseGet(() -> fullMember(device, port)));
      }
    }
    throw new PindownException(
        Reason.UNAVAILABLE,
        "Cannot create an endpoint on %s: %s. InfiniBand needs a cable and a subnet manager; RoCE and iWARP need their network interface up, with an address."
            .formatted(
                device.name(), candidates.stream().map(Route::whyUnusable).collect(joining(", "))));
  }

  /** Returns the way by the GID that is this IP address, if an active port has it. */
  public static Optional<Route> from(
      InetAddress source, DeviceContext device, OptionalInt portNumber, OptionalInt pkeyIndex) {
    for (PortAttributes port : device.ports()) {
      if (port.isActive()
          && port.linkLayer() == LinkLayer.ETHERNET
          && portNumber.orElse(port.number()) == port.number()) {
        SortedMap<Integer, Gid> gids = device.gids(port);
        gids.values().removeIf(gid -> !gid.address().equals(source));
        if (!gids.isEmpty()) {
          int index = best(port, gids);
          return Optional.of(
              new Route(port, index, Objects.requireNonNull(gids.get(index)), pkeyIndex.orElse(0)));
        }
      }
    }
    return Optional.empty();
  }

  /** Returns the way that rdma_cm has chosen, for messages. */
  public static Optional<Route> at(DeviceContext device, int portNumber, int gidIndex) {
    PortAttributes port = device.port(portNumber);
    return device.gid(port, gidIndex).map(gid -> new Route(port, gidIndex, gid, 0));
  }

  /** Returns each entry of a GID table as a line for people. */
  public static List<String> inWords(SortedMap<Integer, Gid> gids) {
    return gids.entrySet().stream().map(entry -> entry.getKey() + ": " + entry.getValue()).toList();
  }

  /**
   * Looks at the port again, and returns what has changed so that this route no longer works, as a
   * clause. The peer knows us by the addresses of this route, so no other can take its place.
   */
  public Optional<String> problem(DeviceContext device, int mtuInUse) {
    String our = "our own port %d of %s ".formatted(port.number(), device.name());
    PortAttributes now = device.port(port.number());
    if (!now.isActive()) {
      return Optional.of(our + "is " + now.stateInWords());
    }
    if (now.lid() != port.lid()) {
      return Optional.of(
          our + "has changed its LID from %d to %d".formatted(port.lid(), now.lid()));
    }
    if (now.mtu() < mtuInUse) {
      return Optional.of(our + "has lowered its MTU to " + now.mtuBytes());
    }
    if (device.isIwarp()) {
      return device.gids(now).containsValue(gid)
          ? Optional.empty()
          : Optional.of(our + "no longer has " + gid);
    }
    return device.gid(now, gidIndex).equals(Optional.of(gid))
        ? Optional.empty()
        : Optional.of(our + "no longer has %s at GID index %d".formatted(gid, gidIndex));
  }

  /**
   * In a network namespace the table also holds the addresses of the host and of other namespaces,
   * so an address of this process's own interfaces goes before any other.
   */
  private static int best(PortAttributes port, SortedMap<Integer, Gid> gids) {
    if (port.linkLayer() != LinkLayer.ETHERNET || gids.size() == 1) {
      return gids.firstKey();
    }
    Set<InetAddress> own = ownAddresses();
    Comparator<Gid> bestLast =
        Comparator.<Gid, Boolean>comparing(gid -> own.contains(gid.address()))
            .thenComparingInt(Gid::rank);
    return Collections.min(
            gids.entrySet(),
            Map.Entry.<Integer, Gid>comparingByValue(bestLast.reversed())
                .thenComparingInt(Map.Entry::getKey))
        .getKey();
  }

  private static Set<InetAddress> ownAddresses() {
    try {
      return NetworkInterface.networkInterfaces()
          .flatMap(NetworkInterface::inetAddresses)
          .collect(toSet());
    } catch (SocketException _) {
      return Set.of();
    }
  }

  /** Two limited members of a partition cannot talk, and index 0 is often a limited one. */
  private static int fullMember(DeviceContext device, PortAttributes port) {
    for (int index = 0; index < port.pkeySlots(); index++) {
      // The number of the partition is in the other bits, and 0 marks an unused entry.
      if (device.pkey(port, index) > FULL_MEMBER) {
        return index;
      }
    }
    return 0;
  }

  private static String whyUnusable(PortAttributes port) {
    return "port "
        + port.number()
        + (port.isActive() ? " has no GID" : " is " + port.stateInWords());
  }
}
