package io.pindown.ffi.internal.verbs.cm;

import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.Outgoing;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The client's side of a handshake through rdma_cm. */
final class CmDial implements Outgoing {
  /** How long the kernel may take to find the neighbour, and then the path. */
  private static final int RESOLVE_MILLIS = 5_000;

  private final CmConnector connector;
  private final InetSocketAddress listener;
  private final byte[] greeting;
  private volatile @Nullable CmId current;
  private volatile boolean closed;

  CmDial(CmConnector connector, InetSocketAddress listener, byte[] greeting) {
    this.connector = connector;
    this.listener = listener;
    this.greeting = greeting;
  }

  @Override
  public Peer connect(LocalEnd end, long deadline) throws IOException {
    for (int tries = 1; ; tries++) {
      try {
        return connect(resolve(deadline), end, deadline);
      } catch (ErrnoException | PindownException thrown) {
        // The core wraps what a step throws.
        if (!(Objects.requireNonNullElse(thrown.getCause(), thrown) instanceof ErrnoException e)) {
          throw thrown;
        }
        boolean portInUse =
            e.errno() == ErrnoException.EADDRINUSE || e.errno() == ErrnoException.EADDRNOTAVAIL;
        if (!portInUse || tries == CmConnector.PORT_TRIES) {
          throw new IOException(e.getMessage(), e);
        }
      }
    }
  }

  private Peer connect(CmId id, LocalEnd end, long deadline) throws IOException {
    end.prepare(connection -> {
      CmEnd.Offer offer = ((CmEnd) connection).attach(id);
      id.call("rdma_connect", rdmacm_h.rdma_connect$address(), CmConnector.terms(offer, greeting));
    });
    if (connector.device.isIwarp()) {
      // The kernel has connected the queue pair. Drivers differ on which depth they report where.
      CmEvent reply = id.await(rdmacm_h.RDMA_CM_EVENT_ESTABLISHED(), deadline);
      end.connect(connection -> ((CmEnd) connection).connect(id, 1, 1));
      return connector.peer(id, reply.data());
    }
    CmEvent reply = id.await(rdmacm_h.RDMA_CM_EVENT_CONNECT_RESPONSE(), deadline);
    end.connect(connection -> {
      ((CmEnd) connection).connect(id, reply.reads(), reply.served());
      id.call("rdma_establish", rdmacm_h.rdma_establish$address());
    });
    return connector.peer(id, reply.data());
  }

  /** Returns an identifier that has a path to the listener through our device. */
  private CmId resolve(long deadline) throws IOException {
    String ours = connector.device.name();
    CmId id = resolveAddress(MemorySegment.NULL, deadline);
    String routed = id.device();
    if (!routed.equals(ours)) {
      // Several adapters may be on one network, and the routing table names only the first.
      Optional<MemorySegment> source = ownAddress();
      id = source.isEmpty() ? id : resolveAddress(source.get(), deadline);
      if (!id.device().equals(ours)) {
        throw new RefusalException(
            "the route to it is through %s, not %s. Open that device".formatted(routed, ours));
      }
    }
    id.call("rdma_resolve_route", rdmacm_h.rdma_resolve_route$address(), RESOLVE_MILLIS);
    var _ = id.await(rdmacm_h.RDMA_CM_EVENT_ROUTE_RESOLVED(), deadline);
    return id;
  }

  private CmId resolveAddress(MemorySegment source, long deadline) throws IOException {
    closeCurrent();
    CmId id = connector.newId();
    current = id;
    if (closed) {
      id.close();
    }
    try {
      MemorySegment to = SocketAddresses.write(listener);
      id.call(
          "rdma_resolve_addr", rdmacm_h.rdma_resolve_addr$address(), source, to, RESOLVE_MILLIS);
      var _ = id.await(rdmacm_h.RDMA_CM_EVENT_ADDR_RESOLVED(), deadline);
      return id;
    } catch (InterruptedIOException | ClosedChannelException e) {
      throw e;
    } catch (IOException | ErrnoException e) {
      throw new RefusalException(
          "%s does not reach it (%s). rdma_cm needs an address on the adapter's own network, which on InfiniBand is one of IPoIB"
              .formatted(connector.device.name(), e.getMessage()));
    }
  }

  private Optional<MemorySegment> ownAddress() {
    return connector.device.ports().stream()
        .flatMap(port -> port.routes().stream())
        .map(route -> route.gid().address())
        .filter(own -> own.getClass() == listener.getAddress().getClass())
        .filter(own -> !own.isLinkLocalAddress())
        .findFirst()
        .map(own -> SocketAddresses.write(new InetSocketAddress(own, 0)));
  }

  @Override
  public void close() {
    closed = true;
    closeCurrent();
  }

  private void closeCurrent() {
    CmId id = current;
    if (id != null) {
      id.close();
    }
  }
}
