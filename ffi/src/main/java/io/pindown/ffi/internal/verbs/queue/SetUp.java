package io.pindown.ffi.internal.verbs.queue;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.cm.CmId;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.Route;
import io.pindown.spi.ErrnoException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** How a connection comes about: by exchanged addresses, or through rdma_cm. */
final class SetUp {
  /**
   * What a connection knows of its peer.
   *
   * @param inWords what an operator can look it up by
   * @param servesReads whether it serves any reads or atomic operations
   * @param maxMessage the length of the largest message that it takes
   * @param probe the probe that it can be sent, if any
   * @param foreign whether it came by {@code Handshake.RDMA_CM}
   */
  record Partner(
      String inWords,
      boolean servesReads,
      long maxMessage,
      Optional<Probe> probe,
      boolean foreign) {}

  private final VerbsConnection connection;
  private final QueueDomain domain;
  private final DeviceContext device;
  private final QueuePair pair;
  private final Function<InetAddress, Optional<Route>> routeFrom;
  private @Nullable QueuePairAddress address;
  private @Nullable IwarpMeeting meeting;
  private volatile @Nullable Partner partner;

  /** Takes the function that finds the route from an IP address, unless options have fixed one. */
  SetUp(
      VerbsConnection connection,
      QueueDomain domain,
      QueuePair pair,
      Function<InetAddress, Optional<Route>> routeFrom) {
    this.connection = connection;
    this.domain = domain;
    this.device = domain.device();
    this.pair = pair;
    this.routeFrom = routeFrom;
  }

  /** Returns the peer, or null before it is connected. */
  @Nullable Partner partner() {
    return partner;
  }

  QueuePairAddress address() {
    if (address == null) {
      if (device.isIwarp() && meeting == null && partner == null) {
        meeting = new IwarpMeeting(connection, domain.connector(), pair.route().gid().address());
      }
      address = pair.address(meeting == null ? 0 : meeting.port());
    }
    return address;
  }

  /** Prefers the address at which a peer has reached this host, since others may have no route. */
  QueuePairAddress address(InetAddress reached) {
    Optional<Route> better = routeFrom.apply(reached).filter(way -> !way.equals(pair.route()));
    if (better.isPresent() && partner == null) {
      close();
      meeting = null;
      address = null;
      try {
        pair.reroute(better.get());
      } catch (ErrnoException e) {
        throw device.failure("choose the port of an endpoint on " + device.name(), e);
      }
    }
    return address();
  }

  void connect(QueuePairAddress peer, @Nullable IwarpSends iwarp) {
    QueuePairAddress own = address();
    own.requireReachable(peer);
    String operation = "connect %s on %s to %s".formatted(own.gid(), device.name(), peer.gid());
    Optional<String> changed = pair.routeProblem();
    if (changed.isPresent()) {
      throw new PindownException(
          Reason.UNAVAILABLE,
          "Cannot %s: %s. Create a new endpoint once the port is active."
              .formatted(operation, changed.get()));
    }
    if (meeting != null && iwarp != null) {
      meet(meeting, own, peer, iwarp);
      return;
    }
    boolean halfWay = false;
    try {
      pair.readyToReceive(own, peer);
      halfWay = true;
      pair.readyToSend(own, peer);
      partner = partnerAt(peer, pair.probeOf(peer.mailbox()));
    } catch (ErrnoException e) {
      throw device.isLostAfter(e.errno())
          ? device.failure(operation, e)
          : Verbs.failure(
              Reason.CONNECTION_LOST,
              operation,
              e,
              "Check that the peer's address can be reached from ours, or choose another with the port and gidIndex options.");
    } finally {
      if (halfWay && partner == null) {
        connection.breakage.breakOff(Failure.lost("an attempt to connect it failed half-way"));
      }
    }
  }

  void connect(CmId id, int reads, int served) {
    // A meeting knows its partner before it comes here.
    if (partner == null) {
      close();
      if (!device.isIwarp()) {
        pair.connect(id, reads, served);
      }
      // rdma_cm lets every peer on InfiniBand take an empty write. An iWARP peer may refuse any
      // probe.
      Optional<Probe> probe = device.isIwarp() ? Optional.empty() : pair.probeOf(Optional.empty());
      partner = new Partner("", reads > 0, Long.MAX_VALUE, probe, true);
    }
    id.whenDisconnected(connection.breakage::disconnected);
  }

  /** Notes the first transfer, which waits for its peer no longer than on InfiniBand. */
  void firstTransfer() {
    if (meeting != null) {
      meeting.hurry(domain.options().peerTimeout());
    }
  }

  void close() {
    if (meeting != null) {
      meeting.close();
    }
  }

  private Partner partnerAt(QueuePairAddress peer, Optional<Probe> probe) {
    return new Partner(peer.inWords(), pair.reads(peer) > 0, peer.maxMessage(), probe, false);
  }

  private void meet(
      IwarpMeeting meeting, QueuePairAddress own, QueuePairAddress peer, IwarpSends sends) {
    if (own.equals(peer)) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "On iWARP an endpoint cannot be connected to itself.");
    }
    Probe probe =
        sends.meet(pair.mailbox(), peer.mailbox().orElseThrow(), IwarpMeeting.dials(own, peer));
    Duration timeout =
        Collections.max(List.of(domain.options().connectTimeout(), domain.options().peerTimeout()));
    partner = partnerAt(peer, Optional.of(probe));
    meeting.start(own, peer, timeout, connection::resumeLater);
  }
}
