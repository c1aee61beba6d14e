package io.pindown.examples.blocks;

import io.pindown.Admission;
import io.pindown.Disconnect;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Peer;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Offers a folder's files for RDMA read. Once a client is connected this code does nothing: the
 * device serves the bytes. Whoever can connect can read every file.
 */
public final class BlockServer implements AutoCloseable {
  private static final int MAX_CLIENTS = 256;

  private final Consumer<String> log;
  private final Catalog catalog;
  private final Listener listener;
  private final Set<Endpoint> clients = ConcurrentHashMap.newKeySet();

  /** Registers the files and listens. The caller closes the server, and after it the domain. */
  public BlockServer(Domain domain, Path folder, InetSocketAddress address, Consumer<String> log)
      throws IOException {
    this.log = log;
    catalog = new Catalog(domain, folder);
    try {
      listener = domain.listen(address, ListenOptions.defaults().withAdmission(this::admit));
    } catch (PindownException e) {
      catalog.close();
      throw e;
    }
    log.accept(
        "Serving %d files (%d copied) from %s on %s port %d"
            .formatted(
                catalog.size(),
                catalog.copies(),
                domain.device().name(),
                address.getHostString(),
                address().getPort()));
  }

  /** Returns where it listens. */
  public InetSocketAddress address() {
    return listener.address();
  }

  /** Serves clients until it is closed. */
  public void serve() {
    try {
      while (true) {
        Endpoint client = listener.accept(ChronoUnit.FOREVER.getDuration());
        clients.add(client);
        var _ = client.closed().thenAccept(end -> release(client, end));
      }
    } catch (PindownException e) {
      if (e.reason() != Reason.CLOSED) {
        throw e;
      }
    }
  }

  private Admission admit(Peer client) {
    if (!Arrays.equals(client.greeting(), Protocol.hello())) {
      return Admission.refuse("This is the block server, for clients of the same version.");
    }
    return clients.size() < MAX_CLIENTS
        ? Admission.accept(catalog.remote().toBytes())
        : Admission.refuse("There is no room for another client.");
  }

  private void release(Endpoint client, Disconnect end) {
    if (end.cause() == Disconnect.Cause.PEER_LOST) {
      log.accept("Lost a client. " + end.message());
    }
    client.close();
    clients.remove(client);
  }

  /** Revokes the keys, which fails the reads of clients that are still at work. */
  @Override
  public void close() {
    listener.close();
    clients.forEach(Endpoint::close);
    catalog.close();
  }
}
