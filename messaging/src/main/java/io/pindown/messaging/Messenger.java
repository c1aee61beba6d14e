package io.pindown.messaging;

import io.pindown.Admission;
import io.pindown.ConnectOptions;
import io.pindown.Domain;
import io.pindown.EndpointOptions;
import io.pindown.ListenOptions;
import io.pindown.ListenSocket;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Messages, requests, batches and leases between processes, on any device. A messenger has one
 * thread, which serves all of its listeners, clients and tenants. Any thread may use it. Whoever
 * opened it closes it, before its domains.
 *
 * {@snippet :
 * try (Messenger server = Messenger.open(domain)) {
 *   server.listen(address, message -> message.segment());
 * }
 *
 * try (Messenger messenger = Messenger.open(domain);
 *     Client client = messenger.connect(address)) {
 *   byte[] reply = client.session(timeout).call(request, timeout);
 * }
 * }
 */
public final class Messenger implements AutoCloseable {
  private static final Handler NO_HANDLER =
      _ -> {
        throw new UnsupportedOperationException("This client was connected without a handler.");
      };

  static final String CLOSED = "The messenger is closed.";

  // What the sessions share. All that changes is guarded by the loop.
  final Loop loop;
  final MessengerOptions limits;
  final Budget requestBudget;
  final Budget replyBudget;
  final DomainQueue home;
  final Map<UUID, OpenSession> sessions = new HashMap<>();
  final Set<Client> clients = new HashSet<>();

  /** Blocking handlers that still run after their session. A window of them counts as a session. */
  int handlersWithoutSession;

  /** Why no new session is made, once that is so. */
  private @Nullable PindownException closing;

  private final CompletableFuture<Void> closed = new CompletableFuture<>();

  private Messenger(Domain domain, MessengerOptions limits) {
    this.limits = limits;
    home = new DomainQueue(this, domain, limits);
    loop = new Loop(this::stopped);
    requestBudget = new Budget(loop, limits);
    replyBudget = new Budget(loop, limits);
    loop.execute(() -> loop.queues.add(home));
  }

  /** Opens a messenger with the default limits. */
  public static Messenger open(Domain domain) {
    return open(domain, MessengerOptions.defaults());
  }

  /** Opens a messenger. Its clients are in this domain, and so is memory that their batches use. */
  public static Messenger open(Domain domain, MessengerOptions options) {
    return new Messenger(domain, options);
  }

  /** Serves every client that reaches this address, in the messenger's own domain. */
  public ListenSocket listen(InetSocketAddress address, Handler handler) {
    Optional<Tenant> only = Optional.of(new Tenant(home.domain, handler));
    return listen(address, ListenOptions.defaults(), _ -> only);
  }

  /**
   * Serves the clients that the options' admission lets in, each as the tenant that the function
   * names; with none it is turned away. The function may block, and runs for several clients at
   * once. Closing the socket ends no session, but their batches need it.
   */
  public ListenSocket listen(
      InetSocketAddress address, ListenOptions options, Function<Peer, Optional<Tenant>> tenants) {
    Objects.requireNonNull(tenants, "tenants");
    ListenOptions admitting = options.withAdmission(peer -> admit(peer, options, tenants));
    loop.callersMayPoll = false;
    return loop.call(() -> {
      requireOpen();
      return home.work.listen(address, admitting);
    });
  }

  private Admission admit(
      Peer peer, ListenOptions options, Function<Peer, Optional<Tenant>> tenants) {
    EndpointOptions endpoint = options.endpointOptions();
    Optional<UUID> token = Greeting.token(peer.greeting());
    if (token.isPresent()) {
      return loop.call(() -> admitBatches(sessions.get(token.get()), endpoint));
    }
    Admission admission = options.admission().apply(peer);
    if (admission.refusal().isPresent()) {
      return admission;
    }
    return tenants
        .apply(peer)
        .map(tenant -> loop.call(() -> admitSession(tenant, endpoint)))
        .orElseGet(() -> Admission.refuse("The server has no tenant for this client."));
  }

  private static Admission admitBatches(@Nullable OpenSession session, EndpointOptions options) {
    return session == null
        ? Admission.refuse("The session has ended.")
        : Admission.accept().on(session.newBatchConnection(options));
  }

  private Admission admitSession(Tenant tenant, EndpointOptions options) {
    if (closing != null) {
      return Admission.refuse("The server is closing.");
    }
    if (sessions.size() + Math.ceilDiv(handlersWithoutSession, Frame.WINDOW)
        >= limits.maxSessions()) {
      return Admission.refuse("The server has its limit of " + limits.maxSessions() + " sessions.");
    }
    try {
      var session = new OpenSession(this, queueOf(tenant.domain()), options, tenant.handler());
      return Admission.accept(Greeting.of(session.token)).on(session.link.connection);
    } catch (PindownException e) {
      Loop.LOG.log(System.Logger.Level.WARNING, "A client is turned away. " + e.getMessage());
      return Admission.refuse("The server cannot make a session: " + e.reason() + ".");
    }
  }

  private DomainQueue queueOf(Domain domain) {
    for (DomainQueue queue : loop.queues) {
      if (queue.domain.equals(domain)) {
        return queue;
      }
    }
    loop.queues.add(new DomainQueue(this, domain, limits));
    return loop.queues.getLast();
  }

  /** Starts to connect to a server with the default options, and returns at once. */
  public Client connect(InetSocketAddress server) {
    return connect(server, ConnectOptions.defaults());
  }

  /** Starts to connect to a server, and returns at once. The options can greet it, or add TLS. */
  public Client connect(InetSocketAddress server, ConnectOptions options) {
    return newClient(server, options, NO_HANDLER);
  }

  /** Starts to connect to a server, which may then call the handler. */
  public Client connect(InetSocketAddress server, ConnectOptions options, Handler handler) {
    loop.callersMayPoll = false;
    return newClient(server, options, Objects.requireNonNull(handler, "handler"));
  }

  private Client newClient(InetSocketAddress server, ConnectOptions options, Handler handler) {
    if (server.isUnresolved()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "Cannot find the host '" + server.getHostString() + "'.");
    }
    Client client = new Client(this, server, Objects.requireNonNull(options, "options"), handler);
    loop.invoke(() -> {
      requireOpen();
      clients.add(client);
      client.connect();
    });
    return client;
  }

  /**
   * Turns new clients away, closes every session as {@link Session#close} does, and then frees
   * everything. It waits for that, except in a handler that must not block.
   */
  @Override
  public void close() {
    loop.execute(() -> {
      refuseNewSessions(new PindownException(Reason.CLOSED, CLOSED));
      List.copyOf(sessions.values()).forEach(OpenSession::startClosing);
      stopIfDone();
    });
    if (!loop.isCurrent()) {
      closed.join();
    }
  }

  private void requireOpen() {
    if (closing != null) {
      throw closing;
    }
  }

  private void refuseNewSessions(PindownException cause) {
    closing = closing != null ? closing : cause;
    List.copyOf(clients).forEach(client -> client.stop(cause));
  }

  void stopIfDone() {
    if (closing != null && sessions.isEmpty()) {
      loop.stop();
    }
  }

  /** Ends the sessions of a domain, and frees what they used. With our own goes the messenger. */
  void closeQueue(DomainQueue queue, PindownException cause) {
    loop.queues.remove(queue);
    if (queue == home) {
      refuseNewSessions(cause);
      loop.stop();
    }
    for (OpenSession session : List.copyOf(sessions.values())) {
      if (session.queue == queue) {
        session.end(cause);
      }
    }
    queue.close();
  }

  private void stopped(PindownException cause) {
    try {
      loop.queues.forEach(queue -> closeQueue(queue, cause));
    } finally {
      closed.complete(null);
    }
  }
}
