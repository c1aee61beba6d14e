package io.pindown.cli.internal.ping;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.Domain;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.cli.internal.command.Failures;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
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

  /** Concurrent, because admission runs on other threads. */
  private final Map<Connection, Session> sessions = new ConcurrentHashMap<>();

  private @Nullable ListenReport lastEnded;

  /** Listens. Closing the domain closes the queue too, also if this throws. */
  PingServer(Domain domain, InetSocketAddress address, Handshake handshake, Consumer<String> log) {
    this.domain = domain;
    this.log = log;
    queue = domain.newWorkQueue();
    socket =
        queue.listen(
            address, ListenOptions.defaults().withHandshake(handshake).withAdmission(this::admit));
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
  public synchronized void close() {
    queue.close();
    sessions.values().forEach(Session::close);
  }

  /** The buffer and its receive are ready before the client may send, as iWARP needs. */
  @SuppressWarnings("MustBeClosedChecker") // The session closes the arena.
  private synchronized Admission admit(Peer client) {
    Optional<Long> length = PingProtocol.requestedLength(client);
    if (length.isEmpty()) {
      return Admission.refuse("This is 'pindown ping --listen', for clients of the same version.");
    }
    if (sessions.size() >= MAX_CLIENTS) {
      return Admission.refuse(
          "It is busy with " + MAX_CLIENTS + " other clients. Try again later.");
    }
    Arena arena = Arena.ofShared();
    try {
      MemorySegment memory = arena.allocate(length.get(), 4096);
      PingProtocol.FIRST_CONTENTS.fill(memory);
      Region buffer = domain.register(memory, Access.REMOTE_READ.and(Access.REMOTE_WRITE));
      var offer = new PingProtocol.Offer(buffer.remote(), domain.device().name());
      Connection end = queue.newConnection();
      Session session = new Session(SocketAddresses.format(client.socketAddress()), arena, buffer);
      sessions.put(end, session);
      receive(end, buffer);
      return Admission.accept(PingProtocol.serverGreeting(offer)).on(end);
    } catch (PindownException e) {
      arena.close();
      log.accept(SocketAddresses.format(client.socketAddress()) + ": " + Failures.message(e));
      return Admission.refuse("It has no buffer for this client. " + Failures.message(e));
    }
  }

  private void handle(WorkCompletion done) {
    Connection client = done.connection();
    Session session = sessions.get(client);
    if (session == null) {
      return;
    }
    try {
      if (done.kind() == Kind.CONNECTED) {
        log.accept(session.name() + " connected.");
      } else if (done.kind() == Kind.DISCONNECTED) {
        end(client, session);
      } else if (done.kind() == Kind.RECEIVE && done.succeeded()) {
        // One buffer serves both ways, since the client sends again only after it has the echo.
        receive(client, session.buffer());
        requirePosted(client.send(session.buffer(), 0, done.bytes(), 0));
      }
    } catch (PindownException e) {
      log.accept(session.name() + ": " + Failures.message(e));
      client.close();
    }
  }

  private void end(Connection client, Session session) {
    Disconnect how = client.disconnection().orElseThrow();
    client.close();
    sessions.remove(client);
    session.close();
    // Without that promise, a client that is done may look lost.
    boolean cannotTell =
        client.peer().filter(peer -> peer.lacks().contains(Promise.ORDERLY_CLOSE)).isPresent();
    lastEnded =
        new ListenReport(
            domain.device().name(),
            SocketAddresses.format(address()),
            session.name(),
            cannotTell && how.cause() == Cause.PEER_LOST ? Cause.PEER_CLOSED : how.cause(),
            how.message());
    log.accept(lastEnded.summary());
  }

  private void receive(Connection client, Region buffer) {
    long most = domain.device().capabilities().maxMessageLength();
    requirePosted(client.receive(buffer, 0, Math.min(buffer.length(), most), 0));
  }

  private static void requirePosted(boolean posted) {
    if (!posted) {
      throw new PindownException(Reason.QUEUE_FULL, "It sends without taking the echoes.");
    }
  }

  /** One client's memory. Its key ends with the session, so no client can reach another's. */
  private record Session(String name, Arena arena, Region buffer) {
    void close() {
      buffer.close();
      arena.close();
    }
  }
}
