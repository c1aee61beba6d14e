package io.pindown.spark;

import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.PindownException;
import io.pindown.Region;
import io.pindown.spark.Protocol.Connect;
import io.pindown.spark.Protocol.Connected;
import io.pindown.spark.Protocol.Corrupt;
import io.pindown.spark.Protocol.Locate;
import io.pindown.spark.Protocol.Located;
import io.pindown.spark.Protocol.Message;
import io.pindown.spark.Protocol.Refused;
import io.pindown.spark.Protocol.Release;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.client.RpcResponseCallback;
import org.apache.spark.network.client.TransportClient;
import org.apache.spark.network.server.OneForOneStreamManager;
import org.apache.spark.network.server.RpcHandler;
import org.apache.spark.network.server.StreamManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The owner's side of the control channel. Each connection is a session with one endpoint and the
 * reader's leases, which all end with it.
 */
final class BlockServer extends RpcHandler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(BlockServer.class);

  /** The owner posts one receive, for the reader's probe. The adapter answers reads by itself. */
  private static final EndpointOptions PASSIVE =
      EndpointOptions.defaults().withSendQueueDepth(1).withReceiveQueueDepth(1);

  private final ControlChannel.Config identity;
  private final Domain domain;
  private final BlockLocator locator;
  private final long maxLeaseNanos;
  private final StreamManager noStreams = new OneForOneStreamManager();
  private final Map<TransportClient, Session> sessions = new ConcurrentHashMap<>();

  /** Platform threads, because they wait for the disk. */
  private final ThreadPoolExecutor workers;

  BlockServer(
      ControlChannel.Config identity, Settings settings, Domain domain, BlockLocator locator) {
    this.identity = identity;
    this.domain = domain;
    this.locator = locator;
    // A reader that is alive gives up by itself well before this.
    this.maxLeaseNanos = settings.timeout().multipliedBy(3).toNanos();
    int threads = Math.clamp(2L * Runtime.getRuntime().availableProcessors(), 4, 32);
    this.workers =
        new ThreadPoolExecutor(
            threads,
            threads,
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(),
            Thread.ofPlatform().daemon().name("pindown-shuffle-server-", 1).factory());
    workers.allowCoreThreadTimeOut(true);
  }

  @Override
  public void receive(TransportClient client, ByteBuffer bytes, RpcResponseCallback reply) {
    Message request;
    try {
      request = Protocol.decode(bytes);
    } catch (IOException e) {
      reply.onFailure(e);
      return;
    }
    if (request instanceof Release release) {
      Session session = sessions.get(client);
      if (session != null) {
        // Not on a worker: all of them may be waiting for the buffers that this gives back.
        Thread.startVirtualThread(() -> session.release(release.lease()));
      }
      reply.onSuccess(Protocol.encode(release));
      return;
    }
    workers.execute(() -> {
      try {
        reply.onSuccess(Protocol.encode(answer(client, request)));
      } catch (Throwable e) {
        reply.onFailure(e);
      }
    });
  }

  private Message answer(TransportClient client, Message request) {
    try {
      Session session = sessions.get(client);
      return switch (request) {
        case Connect connect when session == null -> connect(client, connect);
        case Locate locate when session != null -> locate(session, locate);
        default ->
            throw new RdmaFailure(
                FallbackReason.TRANSFER_FAILED, "A session starts with exactly one Connect.");
      };
    } catch (RdmaFailure failure) {
      return new Refused(failure.reason(), failure.detail());
    } catch (CorruptBlockException corrupt) {
      LOG.error("Not serving a damaged block: {}", corrupt.getMessage());
      return new Corrupt(String.valueOf(corrupt.getMessage()));
    }
  }

  private Connected connect(TransportClient client, Connect request) throws RdmaFailure {
    if (!request.appId().equals(identity.appId())
        || !request.executorId().equals(identity.executorId())) {
      throw new RdmaFailure(
          FallbackReason.PEER_UNAVAILABLE, "Its port now belongs to another executor.");
    }
    try {
      Endpoint endpoint = domain.newEndpoint(PASSIVE);
      Session session = new Session(endpoint);
      if (sessions.putIfAbsent(client, session) != null) {
        session.close();
      }
      if (!client.isActive()) {
        channelInactive(client); // It may have been called before the session was there.
      }
      var _ = endpoint.receiveScattered(List.of());
      endpoint.connect(request.reader());
      return new Connected(endpoint.address());
    } catch (PindownException e) {
      throw new RdmaFailure(FallbackReason.PEER_UNAVAILABLE, "Cannot connect the endpoints", e);
    }
  }

  private Located locate(Session session, Locate request)
      throws RdmaFailure, CorruptBlockException {
    List<Region> lease = new ArrayList<>();
    boolean granted = false;
    try {
      Located located = locator.locate(request, lease);
      granted = session.grant(request.lease(), lease);
      if (!granted) {
        throw new RdmaFailure(FallbackReason.TRANSFER_FAILED, "The lease cannot begin.");
      }
      return located;
    } finally {
      if (!granted) {
        lease.forEach(Region::close);
      }
    }
  }

  /** Ends the sessions of readers that hang, or whose host has vanished, while holding a lease. */
  void expireLeases() {
    long now = System.nanoTime();
    sessions.forEach((client, session) -> {
      if (session.hasLeaseFromBefore(now - maxLeaseNanos)) {
        LOG.warn("Disconnecting {}, which has stopped reading.", client.getSocketAddress());
        var _ = client.getChannel().close();
      }
    });
  }

  long leases() {
    return sessions.values().stream().mapToLong(Session::leaseCount).sum();
  }

  @Override
  public void channelInactive(TransportClient client) {
    Session session = sessions.remove(client);
    if (session != null) {
      Thread.startVirtualThread(session::close);
    }
  }

  @Override
  public StreamManager getStreamManager() {
    return noStreams;
  }

  @Override
  public void close() {
    workers.shutdownNow();
    sessions.values().forEach(Session::close);
  }

  private record Grant(List<Region> lease, long since) {}

  private static final class Session {
    private final Endpoint endpoint;
    private final Map<Long, Grant> grants = new HashMap<>();
    private boolean closed;

    Session(Endpoint endpoint) {
      this.endpoint = endpoint;
    }

    /** Takes the lease over, unless the session has ended or the number is in use. */
    synchronized boolean grant(long number, List<Region> lease) {
      return !closed && grants.putIfAbsent(number, new Grant(lease, System.nanoTime())) == null;
    }

    void release(long number) {
      Grant grant;
      synchronized (this) {
        grant = grants.remove(number);
      }
      if (grant != null) {
        grant.lease().forEach(Region::close);
      }
    }

    synchronized int leaseCount() {
      return grants.size();
    }

    synchronized boolean hasLeaseFromBefore(long time) {
      return grants.values().stream().anyMatch(grant -> grant.since() - time < 0);
    }

    void close() {
      List<Long> numbers;
      synchronized (this) {
        closed = true;
        numbers = List.copyOf(grants.keySet());
      }
      endpoint.close(); // First, so that no read is under way when its bytes are let go.
      numbers.forEach(this::release);
    }
  }
}
