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
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;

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

  private final Hub hub;
  private final Loop loop;
  private final Domain domain;

  private Messenger(Domain domain, MessengerOptions options) {
    this.domain = domain;
    hub = new Hub(domain, options);
    loop = hub.loop();
    loop.start();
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
    Optional<Tenant> only = Optional.of(new Tenant(domain, handler));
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
    loop.keepOnOwnThread();
    return loop.call(() -> hub.home().listen(address, admitting));
  }

  private Admission admit(
      Peer peer, ListenOptions options, Function<Peer, Optional<Tenant>> tenants) {
    EndpointOptions endpoint = options.endpointOptions();
    Optional<UUID> token = Greeting.token(peer.greeting());
    if (token.isPresent()) {
      return loop.call(() -> hub.join(token.get(), endpoint));
    }
    Admission admission = options.admission().apply(peer);
    if (admission.refusal().isPresent()) {
      return admission;
    }
    return tenants
        .apply(peer)
        .map(tenant -> loop.call(() -> hub.admit(tenant, endpoint)))
        .orElseGet(() -> Admission.refuse("The server has no tenant for this client."));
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
    loop.keepOnOwnThread();
    return newClient(server, options, Objects.requireNonNull(handler, "handler"));
  }

  private Client newClient(InetSocketAddress server, ConnectOptions options, Handler handler) {
    if (server.isUnresolved()) {
      throw new PindownException(
          Reason.INVALID_ARGUMENT, "Cannot find the host '" + server.getHostString() + "'.");
    }
    Client client = new Client(hub, server, Objects.requireNonNull(options, "options"), handler);
    loop.invoke(() -> {
      var _ = hub.home();
      hub.clients.add(client);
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
    loop.execute(hub::startClosing);
    if (!loop.isCurrent()) {
      hub.closed.join();
    }
  }
}
