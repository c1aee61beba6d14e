package io.pindown.ffi.internal.verbs.cm;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.ConnectOptions;
import io.pindown.ListenOptions;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.ffi.internal.generated.rdmacm.rdma_conn_param;
import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.ffi.internal.verbs.device.DeviceContext;
import io.pindown.ffi.internal.verbs.device.VerbsOptions;
import io.pindown.spi.connect.Connector;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.KnownPeer;
import io.pindown.spi.connect.Outgoing;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * rdma_cm on one device. librdmacm opens a context of its own, so it is never given our queue
 * pairs: it is told their numbers, and asked for their attributes. Nothing is loaded or started
 * before the first use.
 */
public final class CmConnector implements Connector {
  // The most bytes of private data. On iWARP, Soft-iWARP counts them and 4 of its own in one byte.
  private static final int MAX_REQUEST = 56;
  private static final int MAX_REPLY = 196;
  private static final int MAX_ON_IWARP = 251;

  /** How often to try another port: on iWARP, one that rdma_cm picks may be in use by TCP. */
  static final int PORT_TRIES = 16;

  final DeviceContext device;
  private final int trafficClass;
  private final Set<Promise> lacks = EnumSet.of(Promise.ORDERLY_CLOSE);
  private @Nullable CmChannel channel;
  private boolean closed;

  /** Serves a device that lacks these promises under any handshake. */
  public CmConnector(DeviceContext device, VerbsOptions options, Set<Promise> deviceLacks) {
    this.device = device;
    trafficClass = options.trafficClass();
    lacks.addAll(deviceLacks);
    lacks.addAll(
        device.isIwarp()
            ? Set.of(Promise.SEND_WAITS_FOR_RECEIVE, Promise.SUCCESS_MEANS_DELIVERED)
            : Set.of(Promise.EXACT_GREETING));
    // Soft-iWARP does not report it. Soft-RoCE and mlx5 allow it only for a window of type 2,
    // which serves one connection, and so is not a key that a region can have.
    lacks.add(Promise.SEND_WITH_INVALIDATE);
  }

  @Override
  public DriverListener listen(InetSocketAddress address, ListenOptions options)
      throws IOException {
    return listen(address, CmId.BACKLOG);
  }

  /** Listens at an address of this device, or at the wildcard. */
  public CmListener listen(InetSocketAddress address, int backlog) throws IOException {
    return CmListener.open(this, address, backlog);
  }

  @Override
  public Outgoing dial(InetSocketAddress listener, ConnectOptions options) {
    return dial(listener, options.greeting());
  }

  /** Prepares to connect, with this private data. */
  public Outgoing dial(InetSocketAddress listener, byte[] greeting) {
    checkGreeting(greeting, true);
    return new CmDial(this, listener, greeting);
  }

  /** Ends what is left of it, before the device closes. */
  public synchronized void close() {
    closed = true;
    if (channel != null) {
      channel.close();
      channel = null;
    }
  }

  synchronized CmId newId() {
    Optional<String> problem = CmLibrary.unavailable();
    if (closed || problem.isPresent()) {
      throw new PindownException(
          closed ? Reason.CLOSED : Reason.UNAVAILABLE,
          "Cannot use rdma_cm on %s, because %s."
              .formatted(device.name(), problem.orElse("the device is closed")));
    }
    if (channel == null) {
      channel = new CmChannel(device);
    }
    CmId id = channel.newId();
    // Without the option, the host's default_roce_tos applies.
    if (trafficClass != 0) {
      MemorySegment value = Arena.ofAuto().allocateFrom(JAVA_BYTE, (byte) trafficClass);
      int option = rdmacm_h.RDMA_OPTION_ID_TOS();
      id.call(
          "rdma_set_option",
          rdmacm_h.rdma_set_option$address(),
          rdmacm_h.RDMA_OPTION_ID(),
          option,
          value,
          1);
    }
    return id;
  }

  void checkGreeting(byte[] greeting, boolean ofClient) {
    int most = device.isIwarp() ? MAX_ON_IWARP : ofClient ? MAX_REQUEST : MAX_REPLY;
    if (greeting.length > most) {
      throw new PindownException(
          Reason.TOO_LARGE,
          "A %s's greeting has at most %d bytes through rdma_cm on %s, and this has %d."
              .formatted(ofClient ? "client" : "server", most, device.name(), greeting.length));
    }
  }

  Peer peer(CmId id, byte[] greeting) {
    return new KnownPeer(id.peerAddress(), id.localAddress(), greeting, List.of(), lacks);
  }

  /** Returns an {@code rdma_conn_param}. Its retries are the peer's, and 7 means for ever. */
  static MemorySegment terms(CmEnd.Offer offer, byte[] greeting) {
    // The greeting lives as long as the terms do, since they share an arena.
    Arena arena = Arena.ofAuto();
    MemorySegment terms = rdma_conn_param.allocate(arena);
    rdma_conn_param.private_data(terms, arena.allocateFrom(JAVA_BYTE, greeting));
    rdma_conn_param.private_data_len(terms, (byte) greeting.length);
    rdma_conn_param.qp_num(terms, offer.number());
    rdma_conn_param.srq(terms, (byte) (offer.sharesReceives() ? 1 : 0));
    rdma_conn_param.initiator_depth(terms, (byte) offer.reads());
    rdma_conn_param.responder_resources(terms, (byte) offer.served());
    rdma_conn_param.retry_count(terms, (byte) 6);
    rdma_conn_param.rnr_retry_count(terms, (byte) 7);
    return terms;
  }
}
