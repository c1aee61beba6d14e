package io.pindown.ffi.internal.verbs.cm;

import io.pindown.Peer;
import io.pindown.ffi.internal.generated.rdmacm.rdmacm_h;
import io.pindown.ffi.internal.socket.SocketListener;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.connect.DriverListener;
import io.pindown.spi.connect.Incoming;
import io.pindown.spi.connect.LocalEnd;
import io.pindown.spi.connect.RefusalException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/** A listening identifier, and the server's side of its handshakes. */
public record CmListener(CmConnector connector, CmId id, InetSocketAddress address)
    implements DriverListener {
  /** The most bytes of a rejection on InfiniBand and RoCE. */
  private static final int MAX_REASON = 148;

  static CmListener open(CmConnector connector, InetSocketAddress address, int backlog)
      throws IOException {
    InetSocketAddress bound = address;
    // On iWARP the kernel resets a peer that comes by IPv4 to the wildcard of IPv6.
    if (address.getAddress().isAnyLocalAddress()
        && !SocketListener.isOnlyIpv4(address.getAddress())
        && !connector.device.isIwarp()) {
      bound = new InetSocketAddress(Inet6Address.ofLiteral("::"), address.getPort());
    }
    for (int tries = 1; ; tries++) {
      CmId id = connector.newId();
      try {
        id.call("rdma_bind_addr", rdmacm_h.rdma_bind_addr$address(), SocketAddresses.write(bound));
        if (!id.device().isEmpty()) {
          requireOurs(id, connector);
        }
        id.call("rdma_listen", rdmacm_h.rdma_listen$address(), backlog);
        int port = id.localAddress().getPort();
        return new CmListener(connector, id, new InetSocketAddress(address.getAddress(), port));
      } catch (IOException | ErrnoException e) {
        id.close();
        int errno = e instanceof ErrnoException failed ? failed.errno() : 0;
        if (errno == ErrnoException.EAFNOSUPPORT && !bound.equals(address)) {
          bound = address;
        } else if (errno != ErrnoException.EADDRINUSE
            || address.getPort() != 0
            || tries == CmConnector.PORT_TRIES) {
          throw new IOException(e.getMessage(), e);
        }
      }
    }
  }

  private static void requireOurs(CmId id, CmConnector connector) throws RefusalException {
    if (!id.device().equals(connector.device.name())) {
      throw new RefusalException(
          "the address belongs to %s, and the listener to %s"
              .formatted(id.device(), connector.device.name()));
    }
  }

  @Override
  public Incoming next() throws IOException {
    return next(System.nanoTime() + Long.MAX_VALUE);
  }

  /** Waits for the next peer until a deadline. */
  public Incoming next(long deadline) throws IOException {
    CmEvent request = id.await(rdmacm_h.RDMA_CM_EVENT_CONNECT_REQUEST(), deadline);
    return new Request(connector, Objects.requireNonNull(request.request()), request);
  }

  @Override
  public void close() {
    id.destroy();
  }

  private record Request(CmConnector connector, CmId id, CmEvent event) implements Incoming {
    @Override
    public Peer awaitRequest(long deadline) throws IOException {
      // The wildcard is that of every device.
      requireOurs(id, connector);
      return connector.peer(id, event.data());
    }

    @Override
    public void accept(LocalEnd end, byte[] greeting, long deadline) throws IOException {
      connector.checkGreeting(greeting, false);
      end.connect(connection -> accept((CmEnd) connection, greeting));
      var _ = id.await(rdmacm_h.RDMA_CM_EVENT_ESTABLISHED(), deadline);
    }

    private void accept(CmEnd end, byte[] greeting) {
      CmEnd.Offer most = end.attach(id);
      // Revision 1 of iWARP's handshake carries no depths, and both then read as 0.
      boolean unknown = connector.device.isIwarp() && event.reads() == 0 && event.served() == 0;
      int reads = unknown ? 1 : Math.min(most.reads(), event.reads());
      int served = unknown ? most.served() : Math.min(most.served(), event.served());
      var offer = new CmEnd.Offer(most.number(), most.sharesReceives(), reads, served);
      end.connect(id, reads, served);
      id.call("rdma_accept", rdmacm_h.rdma_accept$address(), CmConnector.terms(offer, greeting));
    }

    @Override
    public void reject(String why) {
      MemorySegment text = Arena.ofAuto().allocate(MAX_REASON);
      ByteBuffer fitted = text.asByteBuffer();
      var _ = StandardCharsets.UTF_8.newEncoder().encode(CharBuffer.wrap(why), fitted, true);
      try {
        id.call("rdma_reject", rdmacm_h.rdma_reject$address(), text, fitted.position());
      } catch (ErrnoException _) {
        // It has been closed, which rejects the peer too.
      }
    }

    @Override
    public void close() {
      id.close();
    }
  }
}
