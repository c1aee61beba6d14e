package io.pindown.driver.libfabric.internal;

import io.pindown.PindownException.Reason;
import io.pindown.ffi.internal.fabric.FabricLibrary;
import io.pindown.ffi.internal.fabric.FiAddressVector;
import io.pindown.ffi.internal.fabric.FiCompletionQueue;
import io.pindown.ffi.internal.fabric.FiDomain;
import io.pindown.ffi.internal.fabric.FiEndpoint;
import io.pindown.ffi.internal.fabric.FiEventQueue;
import io.pindown.ffi.internal.fabric.FiFabric;
import io.pindown.ffi.internal.fabric.FiQueue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reliable datagram endpoints, which are all that EFA has. Each has one peer in its address vector.
 * Nothing tells of a peer that has died, so that is left to the connection's timeout.
 */
final class DatagramTransport implements Transport {
  private final Resources resources;
  private final FiFabric fabric;
  private final FiDomain domain;
  private final Provider provider;
  private final FiEventQueue events;
  private final FiCompletionQueue completions;

  private final Map<FabricConnection, Station> stations = new HashMap<>();

  private record Station(Resources resources, FiAddressVector peers, FiEndpoint endpoint) {}

  DatagramTransport(Resources resources, FiFabric fabric, FiDomain domain, Provider provider) {
    this.resources = resources;
    this.fabric = fabric;
    this.domain = domain;
    this.provider = provider;
    events = resources.add(fabric.openEventQueue(false));
    // No descriptor. That of efa stays readable for good unless fi_cq_sread is called, and that of
    // ofi_rxm goes on using an endpoint that was closed.
    completions = resources.add(domain.openCompletionQueue(false));
  }

  @Override
  public FiCompletionQueue completions() {
    return completions;
  }

  @Override
  public List<FiQueue> waitableQueues() {
    return List.of();
  }

  @Override
  public boolean signals() {
    return false;
  }

  @Override
  public FabricAddress open(FabricConnection connection) {
    return Resources.build(own -> {
      FiAddressVector peers = own.add(domain.openAddressVector());
      FiEndpoint endpoint = own.add(domain.openEndpoint(fabric.info()));
      endpoint.bindPeers(peers);
      endpoint.enable(completions, events);
      FabricAddress address = FabricAddress.create(provider, endpoint.name());
      stations.put(connection, new Station(own, peers, endpoint));
      return address;
    });
  }

  @Override
  public void connect(FabricConnection connection, FabricAddress peer) {
    Station station = stations.get(connection);
    if (station != null) {
      long destination = station.peers.insert(peer.name());
      connection.link.start(station.endpoint, station.endpoint, destination);
    }
  }

  @Override
  public void release(FabricConnection connection) {
    Station station = stations.remove(connection);
    if (station != null) {
      station.resources.close();
    }
  }

  /** The only events are the provider's own errors, which need not name their endpoint. */
  @Override
  public boolean progress(boolean drained, boolean readEvents) {
    if (!readEvents || !(events.read() instanceof FiEventQueue.Ended(long endpoint, int error))) {
      return false;
    }
    for (var each : Map.copyOf(stations).entrySet()) {
      if (endpoint == 0 || endpoint == each.getValue().endpoint.id()) {
        each.getKey()
            .end(Reason.DEVICE_ERROR, "libfabric reported: " + FabricLibrary.errorText(error));
      }
    }
    return true;
  }

  @Override
  public boolean hasWork() {
    return false;
  }

  @Override
  public void close() {
    resources.close();
  }
}
