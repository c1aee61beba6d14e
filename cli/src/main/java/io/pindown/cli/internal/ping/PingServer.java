package io.pindown.cli.internal.ping;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Domain;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.cli.internal.command.Failures;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The listening side of {@code ping}. One thread serves all clients through one work queue. */
final class PingServer implements AutoCloseable {
  private static final int MAX_CLIENTS = 8;

  private final Domain domain;
  private final WorkQueue queue;
  private final ListenSocket socket;
  private final Consumer<String> log;

  /** Concurrent, because admission reads its size on other threads. */
  private final Map<Connection, Session> sessions = new ConcurrentHashMap<>();

  private @Nullable ListenReport lastEnded;

  /** Listens. Closing the domain closes the queue too, also if this throws. */
  PingServer(Domain domain, InetSocketAddress address, Consumer<String> log) {
    this.domain = domain;
    this.log = log;
    queue = domain.newWorkQueue();
    socket = queue.listen(address, ListenOptions.defaults().withAdmission(this::admit));
  }

  InetSocketAddress address() {
    return socket.address();
  }

  /** Serves clients until one of them has left, and returns how it did. */
  ListenReport serveUntilOneLeaves() {
    Consumer<WorkCompletion> handler = this::handle;
    lastEnded = null;
    while (lastEnded == null) {
      var _ = queue.poll(handler, Integer.MAX_VALUE, Duration.ofHours(1));
    }
    return lastEnded;
  }

  @Override
  public void close() {
    queue.close();
    sessions.values().forEach(Session::close);
  }

  private Admission admit(Peer client) {
    if (PingProtocol.requestedLength(client).isEmpty()) {
      return Admission.refuse("This is 'pindown ping --listen', for clients of the same version.");
    }
    return sessions.size() < MAX_CLIENTS
        ? Admission.accept(PingProtocol.serverGreeting(domain.device()))
        : Admission.refuse("It is busy with " + MAX_CLIENTS + " other clients. Try again later.");
  }

  private void handle(WorkCompletion done) {
    Connection client = done.connection();
    try {
      switch (done.kind()) {
        case CONNECTED -> begin(client);
        case DISCONNECTED -> end(client);
        case RECEIVE -> {
          Session session = sessions.get(client);
          if (session != null && done.succeeded()) {
            session.echo(done.bytes());
          }
        }
        default -> {} // A send that failed is followed by DISCONNECTED.
      }
    } catch (PindownException e) {
      log.accept(nameOf(client) + ": " + Failures.message(e));
      client.close();
    }
  }

  private void begin(Connection client) {
    log.accept(nameOf(client) + " connected.");
    // Clients that connect at the same moment all pass the check at admission.
    if (sessions.size() >= MAX_CLIENTS) {
      client.close();
      return;
    }
    Session session = new Session(client);
    sessions.put(client, session);
    session.offerBuffer(PingProtocol.requestedLength(client.peer().orElseThrow()).orElseThrow());
  }

  private void end(Connection client) {
    Disconnect how = client.disconnection().orElseThrow();
    client.close();
    Optional.ofNullable(sessions.remove(client)).ifPresent(Session::close);
    lastEnded =
        new ListenReport(
            domain.device().name(),
            SocketAddresses.format(address()),
            nameOf(client),
            how.cause(),
            how.message());
    log.accept(lastEnded.summary());
  }

  private static String nameOf(Connection client) {
    return SocketAddresses.format(client.peer().orElseThrow().socketAddress());
  }

  /** One client's memory. Its keys end with the session, so no client can reach another's. */
  private final class Session {
    private final Connection client;
    private final Arena arena = Arena.ofShared();
    private final List<Region> regions = new ArrayList<>();
    private @Nullable Region buffer;

    Session(Connection client) {
      this.client = client;
    }

    void offerBuffer(long length) {
      // Registered first, so that there is a way to tell the client if the buffer is refused.
      Region message = register(arena.allocate(PingProtocol.MAX_OFFER), Access.LOCAL_WRITE);
      byte[] offer;
      try {
        MemorySegment memory = arena.allocate(length, 4096);
        PingProtocol.FIRST_CONTENTS.fill(memory);
        buffer = register(memory, Access.REMOTE_READ.and(Access.REMOTE_WRITE));
        offer = PingProtocol.offer(buffer.remote());
        receive(buffer);
      } catch (PindownException e) {
        log.accept(nameOf(client) + ": " + Failures.message(e));
        offer = PingProtocol.offerNothing(Failures.message(e));
      }
      message.segment().copyFrom(MemorySegment.ofArray(offer));
      requirePosted(client.send(message, 0, offer.length, 0));
    }

    /** One buffer serves both ways, since the client sends again only after it has the echo. */
    void echo(long length) {
      Region received = Objects.requireNonNull(buffer);
      receive(received);
      requirePosted(client.send(received, 0, length, 0));
    }

    void close() {
      regions.forEach(Region::close);
      arena.close();
    }

    private void receive(Region target) {
      long most = domain.device().capabilities().maxMessageLength();
      requirePosted(client.receive(target, 0, Math.min(target.length(), most), 0));
    }

    private Region register(MemorySegment memory, Access access) {
      regions.add(domain.register(memory, access));
      return regions.getLast();
    }

    private static void requirePosted(boolean posted) {
      if (!posted) {
        throw new PindownException(Reason.QUEUE_FULL, "It sends without taking the echoes.");
      }
    }
  }
}
