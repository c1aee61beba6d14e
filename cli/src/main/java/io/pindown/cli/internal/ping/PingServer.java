package io.pindown.cli.internal.ping;

import io.pindown.Access;
import io.pindown.Admission;
import io.pindown.Connection;
import io.pindown.Disconnect;
import io.pindown.Disconnect.Cause;
import io.pindown.Domain;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.WorkCompletion;
import io.pindown.WorkCompletion.Kind;
import io.pindown.WorkQueue;
import io.pindown.cli.internal.command.Report;
import io.pindown.cli.internal.output.Terminal;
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

  /** How one client left. */
  record Ending(String device, String address, String client, Cause ended, String message)
      implements Report {
    /** Prints nothing, since the server has logged it. */
    @Override
    public void print(Terminal terminal) {}

    @Override
    public boolean passed() {
      return ended == Cause.PEER_CLOSED;
    }
  }

  /** One client's memory. Its key ends with the session, so no client can reach another's. */
  private record Session(String name, Arena arena, Region buffer) {
    void close() {
      buffer.close();
      arena.close();
    }
  }

  private final Domain domain;
  private final WorkQueue queue;
  private final String address;
  private final Consumer<String> log;

  /** Concurrent, because admission runs on other threads. */
  private final Map<Connection, Session> sessions = new ConcurrentHashMap<>();

  private @Nullable Ending lastEnding;

  /** Listens. Closing the domain closes the queue too, also if this throws. */
  PingServer(Domain domain, InetSocketAddress at, Handshake handshake, Consumer<String> log) {
    this.domain = domain;
    this.log = log;
    queue = domain.newWorkQueue();
    var options = ListenOptions.defaults().withHandshake(handshake).withAdmission(this::admit);
    address = SocketAddresses.format(queue.listen(at, options).address());
    log.accept("Listening on " + address + " with " + domain.device().name() + ".");
  }

  /** Serves clients for ever, or until one of them has left. */
  Ending serve(boolean once) {
    Consumer<WorkCompletion> handler = this::handle;
    while (!once || lastEnding == null) {
      var _ = queue.poll(handler, Integer.MAX_VALUE, Duration.ofHours(1));
    }
    return lastEnding;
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
      return Admission.refuse("It is busy with " + MAX_CLIENTS + " other clients. Try later.");
    }
    String name = SocketAddresses.format(client.socketAddress());
    Arena arena = Arena.ofShared();
    try {
      MemorySegment memory = arena.allocate(length.get(), 4096);
      PingProtocol.FIRST_CONTENTS.fill(memory);
      Region buffer = domain.register(memory, Access.REMOTE_READ.and(Access.REMOTE_WRITE));
      var offer = new PingProtocol.Offer(buffer.remote(), domain.device().name());
      Connection end = queue.newConnection();
      sessions.put(end, new Session(name, arena, buffer));
      receive(end, buffer);
      return Admission.accept(PingProtocol.serverGreeting(offer)).on(end);
    } catch (PindownException e) {
      arena.close();
      log.accept(name + ": " + e.getMessage());
      return Admission.refuse("It has no buffer for this client. " + e.getMessage());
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
        log.accept(session.name + " connected.");
      } else if (done.kind() == Kind.DISCONNECTED) {
        end(client, session);
      } else if (done.kind() == Kind.RECEIVE && done.succeeded()) {
        // One buffer serves both ways, since the client sends again only after it has the echo.
        receive(client, session.buffer);
        requirePosted(client.send(session.buffer, 0, done.bytes(), 0));
      }
    } catch (PindownException e) {
      log.accept(session.name + ": " + e.getMessage());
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
    Cause cause = cannotTell && how.cause() == Cause.PEER_LOST ? Cause.PEER_CLOSED : how.cause();
    lastEnding = new Ending(domain.device().name(), address, session.name, cause, how.message());
    log.accept(session.name + (lastEnding.passed() ? " is done." : " was lost. " + how.message()));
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
}
