package io.pindown.ffi.internal.verbs.device;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Port.LinkLayer;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * The way by which a connection leaves the machine: a port as it was when the route was chosen, its
 * source GID, and the index of its partition key.
 */
public record Route(PortAttributes port, int gidIndex, Gid gid, int pkeyIndex) {
  /** Takes what was asked for, else the first active port that has a GID, and its best GID. */
  public static Route choose(
      DeviceContext device, OptionalInt portNumber, OptionalInt gidIndex, OptionalInt pkeyIndex) {
    List<PortAttributes> candidates = ports(device, portNumber);
    for (PortAttributes port : candidates.stream().filter(PortAttributes::isActive).toList()) {
      Optional<Route> route =
          gidIndex.isPresent() ? port.route(gidIndex.getAsInt()) : best(port.routes());
      if (route.isPresent()) {
        // Two limited members of a partition cannot talk, and index 0 is often a limited one.
        return route.get().inPartition(pkeyIndex.orElseGet(port::fullMembership));
      }
      String others = port.routes().stream().map(Route::toString).collect(joining(", "));
      if (gidIndex.isPresent() && !others.isEmpty()) {
        throw new PindownException(
            Reason.INVALID_ARGUMENT,
            "Port %d of %s has no GID at index %d. It has %s."
                .formatted(port.number(), device.name(), gidIndex.getAsInt(), others));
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
    List<Route> routes =
        ports(device, portNumber).stream()
            .filter(port -> port.isActive() && port.linkLayer() == LinkLayer.ETHERNET)
            .flatMap(port -> port.routes().stream())
            .filter(route -> route.gid.address().equals(source))
            .toList();
    return best(routes).map(route -> route.inPartition(pkeyIndex.orElse(0)));
  }

  /** Returns the way that rdma_cm has chosen, for messages. */
  public static Optional<Route> at(DeviceContext device, int portNumber, int gidIndex) {
    return device.port(portNumber).route(gidIndex);
  }

  /**
   * Looks at the port again, and returns what has changed so that this route no longer works, as a
   * clause. The peer knows us by the addresses of this route, so no other can take its place.
   */
  public Optional<String> problem(DeviceContext device, int mtuInUse) {
    PortAttributes now = device.port(port.number());
    String change = null;
    if (!now.isActive()) {
      change = "is " + now.stateInWords();
    } else if (now.lid() != port.lid()) {
      change = "has changed its LID from %d to %d".formatted(port.lid(), now.lid());
    } else if (now.mtu() < mtuInUse) {
      change = "has lowered its MTU to " + now.mtuBytes();
    } else if (device.isIwarp()) {
      change =
          now.routes().stream().map(Route::gid).anyMatch(gid::equals)
              ? null
              : "no longer has " + gid;
    } else if (!now.route(gidIndex).map(Route::gid).equals(Optional.of(gid))) {
      change = "no longer has %s at GID index %d".formatted(gid, gidIndex);
    }
    return Optional.ofNullable(change)
        .map(what -> "our own port %d of %s %s".formatted(port.number(), device.name(), what));
  }

  /** Returns its entry of the GID table, for people. */
  @Override
  public String toString() {
    return gidIndex + ": " + gid;
  }

  private Route inPartition(int index) {
    return new Route(port, gidIndex, gid, index);
  }

  private static List<PortAttributes> ports(DeviceContext device, OptionalInt number) {
    return number.isPresent() ? List.of(device.port(number.getAsInt())) : device.ports();
  }

  /**
   * In a network namespace the table also holds the addresses of the host and of other namespaces,
   * so an address of this process's own interfaces goes before any other. Of equals, the first
   * wins.
   */
  private static Optional<Route> best(List<Route> routes) {
    if (routes.size() < 2 || routes.getFirst().port.linkLayer() != LinkLayer.ETHERNET) {
      return routes.stream().findFirst();
    }
    Set<InetAddress> own = ownAddresses();
    Comparator<Gid> bestLast =
        Comparator.<Gid, Boolean>comparing(gid -> own.contains(gid.address()))
            .thenComparingInt(Gid::rank);
    return routes.stream().reduce((a, b) -> bestLast.compare(a.gid, b.gid) >= 0 ? a : b);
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

  private static String whyUnusable(PortAttributes port) {
    String why = port.isActive() ? "has no GID" : "is " + port.stateInWords();
    return "port " + port.number() + " " + why;
  }
}
