package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.fabric.FabricLibrary;
import io.pindown.ffi.internal.fabric.FiCompletionQueue;
import io.pindown.ffi.internal.fabric.FiDomain;
import io.pindown.ffi.internal.fabric.FiEndpoint;
import io.pindown.ffi.internal.fabric.FiEventQueue;
import io.pindown.ffi.internal.fabric.FiFabric;
import io.pindown.ffi.internal.fabric.FiInfo;
import io.pindown.ffi.internal.fabric.FiListener;
import io.pindown.ffi.internal.fabric.FiQueue;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Connected endpoints, for tcp. Unlike its datagram endpoints, they notice a dead peer at once and
 * never reconnect behind our back.
 *
 * <p>Both sides call {@code connect}, in any order. The one with the lower token dials the other's
 * listener and shows both tokens. The other accepts once it has been told to connect to that very
 * peer. A connection to itself does both.
 *
 * <p>Each queue has a libfabric domain of its own, since from 2.0 polling one completion queue
 * drives, and locks, every endpoint of its domain.
 */
final class ConnectedTransport implements Transport {
  /** The most requests that are kept for a connection which has not been told its peer. */
  private static final int MAX_EARLY_REQUESTS = 8;

  private final Resources resources;
  private final FabricSettings settings;
  private final FiFabric fabric;
  private final FiDomain domain;
  private final FiCompletionQueue completions;
  private final FiEventQueue events;
  private final FiListener listener;
  private final byte[] name;

  private final Map<FabricConnection, Handshake> byConnection = new HashMap<>();
  private final Map<Long, Handshake> byToken = new HashMap<>();
  private final Map<Long, Handshake> byEndpoint = new HashMap<>();

  /** Those whose peer has gone. They are ended once their last completions have been read. */
  private final ArrayDeque<FabricConnection> hungUp = new ArrayDeque<>();

  private int underWay;

  private record Request(FiInfo info, long peerToken) {}

  private static final class Handshake {
    final FabricConnection connection;
    final long token;
    final List<Request> early = new ArrayList<>();
    @Nullable FabricAddress peer;
    @Nullable FiEndpoint dialled;
    @Nullable FiEndpoint accepted;

    /** How many of its endpoints have yet to be connected. */
    int missing;

    Handshake(FabricConnection connection, long token) {
      this.connection = connection;
      this.token = token;
    }
  }

  ConnectedTransport(Resources resources, FiFabric fabric, FabricSettings settings) {
    this.resources = resources;
    this.fabric = fabric;
    this.settings = settings;
    events = resources.add(fabric.openEventQueue(true));
    domain = resources.add(fabric.openDomain());
    completions = resources.add(domain.openCompletionQueue(true));
    completions.signalOnlySockets();
    listener = resources.add(fabric.openListener());
    name = listener.listen(events);
  }

  @Override
  public FiCompletionQueue completions() {
    return completions;
  }

  @Override
  public List<FiQueue> waitableQueues() {
    return List.of(completions, events);
  }

  @Override
  public boolean signals() {
    return true;
  }

  @Override
  public FabricAddress open(FabricConnection connection) {
    FabricAddress address = FabricAddress.create(settings.provider(), name);
    Handshake handshake = new Handshake(connection, address.token());
    byConnection.put(connection, handshake);
    byToken.put(handshake.token, handshake);
    return address;
  }

  @Override
  public void connect(FabricConnection connection, FabricAddress peer) {
    Handshake handshake = byConnection.get(connection);
    if (handshake == null) {
      return;
    }
    if (handshake.token <= peer.token()) {
      dial(handshake, peer);
    } else {
      expect(handshake, peer);
    }
  }

  private void dial(Handshake handshake, FabricAddress peer) {
    // If there is no descriptor for it, nothing has changed, and the core may try again.
    FiEndpoint endpoint = domain.openEndpoint(fabric.info());
    handshake.dialled = endpoint;
    byEndpoint.put(endpoint.id(), handshake);
    expect(handshake, peer);
    try {
      endpoint.enable(completions, events);
      endpoint.connect(
          peer.name(),
          ByteBuffer.allocate(2 * Long.BYTES)
              .putLong(peer.token())
              .putLong(handshake.token)
              .array());
    } catch (PindownException e) {
      unreachable(handshake, String.valueOf(e.getMessage()));
    }
  }

  private void expect(Handshake handshake, FabricAddress peer) {
    handshake.peer = peer;
    handshake.missing = handshake.token == peer.token() ? 2 : 1;
    underWay++;
    List<Request> early = List.copyOf(handshake.early);
    handshake.early.clear();
    early.forEach(request -> answer(handshake, request));
  }

  @Override
  public boolean progress(boolean drained, boolean readEvents) {
    boolean found = false;
    while (drained && !hungUp.isEmpty()) {
      hungUp.remove().peerGone();
      found = true;
    }
    if (readEvents || underWay > 0) {
      for (FiEventQueue.Event event = events.read(); event != null; event = events.read()) {
        found = true;
        switch (event) {
          case FiEventQueue.Requested requested -> requested(requested);
          case FiEventQueue.Connected connected -> connected(connected.endpoint());
          case FiEventQueue.Ended ended -> ended(ended.endpoint(), ended.error());
        }
      }
    }
    return found;
  }

  @Override
  public boolean hasWork() {
    return !hungUp.isEmpty();
  }

  private void requested(FiEventQueue.Requested event) {
    ByteBuffer tokens = ByteBuffer.wrap(event.data());
    Handshake handshake =
        tokens.remaining() == 2 * Long.BYTES ? byToken.get(tokens.getLong()) : null;
    if (handshake == null) {
      reject(event.info());
    } else if (handshake.peer == null && handshake.early.size() < MAX_EARLY_REQUESTS) {
      handshake.early.add(new Request(event.info(), tokens.getLong()));
    } else {
      answer(handshake, new Request(event.info(), tokens.getLong()));
    }
  }

  private void answer(Handshake handshake, Request request) {
    if (handshake.peer == null
        || handshake.peer.token() != request.peerToken()
        || handshake.token < request.peerToken()
        || handshake.accepted != null
        || !byToken.containsKey(handshake.token)) {
      reject(request.info());
      return;
    }
    try (FiInfo info = request.info()) {
      FiEndpoint endpoint = domain.openEndpoint(info);
      handshake.accepted = endpoint;
      byEndpoint.put(endpoint.id(), handshake);
      endpoint.enable(completions, events);
      endpoint.accept();
    } catch (PindownException e) {
      handshake.connection.end(
          Reason.CONNECTION_LOST, "the peer could not be accepted (%s)".formatted(e.getMessage()));
    }
  }

  private void reject(FiInfo request) {
    try (request) {
      listener.reject(request);
    }
  }

  private void connected(long endpoint) {
    Handshake handshake = byEndpoint.get(endpoint);
    if (handshake != null && handshake.missing > 0 && --handshake.missing == 0) {
      underWay--;
      FiEndpoint sender = handshake.dialled != null ? handshake.dialled : handshake.accepted;
      FiEndpoint receiver = handshake.accepted != null ? handshake.accepted : handshake.dialled;
      if (sender != null && receiver != null) {
        handshake.connection.link.start(sender, receiver, FiEndpoint.ANY_PEER);
        handshake.connection.advance(true);
      }
    }
  }

  private void ended(long endpoint, int error) {
    Handshake handshake = byEndpoint.get(endpoint);
    if (handshake != null && handshake.missing > 0) {
      unreachable(handshake, error == 0 ? "it hung up" : FabricLibrary.errorText(error));
    } else if (handshake != null) {
      hungUp.add(handshake.connection);
    }
  }

  private void unreachable(Handshake handshake, String detail) {
    handshake.connection.end(
        Reason.CONNECTION_LOST,
        "the peer at %s has closed its end, is connected to another, or cannot be reached (%s)%s"
            .formatted(handshake.peer, detail, settings.reachabilityHint()));
  }

  @Override
  public void release(FabricConnection connection) {
    Handshake handshake = byConnection.remove(connection);
    if (handshake == null) {
      return;
    }
    byToken.remove(handshake.token);
    hungUp.removeIf(connection::equals);
    underWay -= handshake.missing > 0 ? 1 : 0;
    try (FiEndpoint dialled = handshake.dialled;
        FiEndpoint accepted = handshake.accepted) {
      if (dialled != null) {
        byEndpoint.remove(dialled.id());
      }
      if (accepted != null) {
        byEndpoint.remove(accepted.id());
      }
      handshake.early.forEach(request -> reject(request.info()));
    }
  }

  @Override
  public void close() {
    try (resources) {
      // The provider would leak a socket that it has accepted, and its dialler would wait. It takes
      // one round to accept, and one to read the request that we then reject.
      progress(true, true);
      progress(true, true);
    }
  }
}
