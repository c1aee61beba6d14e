package io.pindown.spark;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.netty.channel.Channel;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.spark.Protocol.Connect;
import io.pindown.spark.Protocol.Locate;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Message;
import io.pindown.spark.Protocol.Refused;
import io.pindown.spark.Protocol.Release;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.server.NoOpRpcHandler;
import org.apache.spark.util.ThreadUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The owner's side of the control channel. Each connection is a session with one endpoint and the
 * reader's leases, which all end with it.
 */
final class BlockServer extends NoOpRpcHandler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BlockServer.class);

  /** The owner posts one receive, for the reader's probe. The adapter answers reads by itself. */
  private static final EndpointOptions PASSIVE =
      EndpointOptions.defaults().withSendQueueDepth(1).withReceiveQueueDepth(1);

  private final String identity;
  private final Domain domain;
  private final BlockLocator locator;
  private final long maxLeaseNanos;
  private final AtomicLong leaseNumbers = new AtomicLong();
  private final Map<TransportClient, Session> sessions = new ConcurrentHashMap<>();

  /** Platform threads, because they wait for the disk. */
  private final ExecutorService workers;

  BlockServer(String identity, Settings settings, Domain domain, BlockLocator locator) {
    this.identity = identity;
    this.domain = domain;
    this.locator = locator;
    // A reader that is alive gives up by itself well before this.
    maxLeaseNanos = settings.timeout().multipliedBy(3).toNanos();
    int threads = Math.clamp(2L * Runtime.getRuntime().availableProcessors(), 4, 32);
    workers = ThreadUtils.newDaemonCachedThreadPool("pindown-shuffle-server", threads, 60);
  }

  @Override
  public void receive(TransportClient client, ByteBuffer bytes, RpcResponseCallback reply) {
    Message request = Protocol.decode(bytes);
    workers.execute(() -> {
      try {
        reply.onSuccess(Protocol.encode(answer(client, request)));
      } catch (RdmaFailure failure) {
        reply.onSuccess(Protocol.encode(new Refused(failure.reason(), failure.getMessage())));
      } catch (Throwable e) {
        reply.onFailure(e);
      }
    });
  }

  /** Ends a lease, and not on a worker: all of them may be waiting for its buffers. */
  @Override
  public void receive(TransportClient client, ByteBuffer bytes) {
    Session session = sessions.get(client);
    if (session != null && Protocol.decode(bytes) instanceof Release(long lease)) {
      session.release(lease);
    }
  }

  private Message answer(TransportClient client, Message request) throws RdmaFailure {
    Session session = sessions.get(client);
    return switch (request) {
      case Connect connect when session == null -> connect(client, connect);
      case Locate locate when session != null -> session.locate(locate);
      default ->
          throw new RdmaFailure(
              FallbackReason.TRANSFER_FAILED, "A session starts with exactly one Connect.");
    };
  }

  private Connect connect(TransportClient client, Connect request) throws RdmaFailure {
    if (!request.owner().equals(identity)) {
      throw new RdmaFailure(
          FallbackReason.PEER_UNAVAILABLE, "Its port now belongs to another executor.");
    }
    try {
      Endpoint endpoint = domain.newEndpoint(PASSIVE);
      Session session = new Session(client.getChannel(), endpoint);
      sessions.put(client, session);
      session
          .control
          .closeFuture()
          .addListener(_ -> {
            sessions.remove(client);
            Thread.startVirtualThread(session::close); // It must not block the event loop.
          });
      var _ = endpoint.receiveScattered(List.of());
      endpoint.connect(request.endpoint());
      return new Connect(identity, endpoint.address());
    } catch (PindownException e) {
      throw new RdmaFailure(FallbackReason.PEER_UNAVAILABLE, "Cannot connect the endpoints", e);
    }
  }

  long leases() {
    return sessions.values().stream().mapToLong(session -> session.leases.size()).sum();
  }

  @Override
  public void close() {
    workers.shutdownNow();
    sessions.values().forEach(Session::close);
  }

  private record Lease(List<Region> buffers, Future<?> expiry) {}

  private final class Session {
    private final Channel control;
    private final Endpoint endpoint;
    private final Map<Long, Lease> leases = new ConcurrentHashMap<>();
    private volatile boolean closed;

    Session(Channel control, Endpoint endpoint) {
      this.control = control;
      this.endpoint = endpoint;
    }

    Message locate(Locate request) throws RdmaFailure {
      long number = leaseNumbers.incrementAndGet();
      List<Region> buffers = new ArrayList<>();
      Message answer = null;
      try {
        answer = locator.locate(request, number, buffers);
        return answer;
      } finally {
        Future<?> expiry = control.eventLoop().schedule(this::expire, maxLeaseNanos, NANOSECONDS);
        leases.put(number, new Lease(buffers, expiry));
        if (closed || !(answer instanceof Located)) {
          release(number);
        }
      }
    }

    void release(long number) {
      Lease lease = leases.remove(number);
      if (lease != null) {
        lease.expiry().cancel(false);
        lease.buffers().forEach(Region::close);
      }
    }

    /** Ends the session of a reader that hangs, or whose host has vanished. */
    private void expire() {
      LOG.warn("Disconnecting {}, which has stopped reading.", control.remoteAddress());
      var _ = control.close();
    }

    void close() {
      endpoint.close(); // First, so that no read is under way when its bytes are let go.
      closed = true;
      leases.keySet().forEach(this::release);
    }
  }
}
