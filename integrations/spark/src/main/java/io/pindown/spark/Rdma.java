package io.pindown.spark;

import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.PoolStats;
import io.pindown.RegionPool;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.spark.network.util.TransportConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Everything that an executor with a device has, as an owner and as a reader. */
final class Rdma implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Rdma.class);

  private final Device device;
  private final ShuffleMetrics metrics;
  private final TransportConf transport;

  private final List<RegionPool> pools;
  private final BlockServer server;
  private final ReadBuffers buffers;
  private final ControlChannel channel;
  private final Peers peers;
  private final ScheduledExecutorService cleaner;

  /** Starts to serve blocks. It takes the device over, unless it throws. */
  Rdma(
      Device device,
      Settings settings,
      ControlChannel.Config control,
      PeerDirectory directory,
      LocalBlocks localBlocks,
      ShuffleMetrics metrics) {
    this.device = device;
    this.metrics = metrics;
    transport = control.transport();
    Domain domain =
        device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(settings.budget().total()));
    // Finds out now, and not in every fetch, if the device has no endpoints or no active port.
    try (Endpoint trial = domain.newEndpoint()) {
      var _ = trial.receiveScattered(List.of());
    }
    BlockLocator locator = new BlockLocator(domain, settings, localBlocks, metrics);
    server = new BlockServer(control, settings, domain, locator);
    buffers = new ReadBuffers(domain, settings);
    channel = new ControlChannel(control, settings, server);
    peers = new Peers(domain, channel, directory, settings);

    pools = Stream.concat(Stream.of(locator.pool()), buffers.pools().stream()).toList();
    metrics.gauge("pinnedBytes", () -> total(PoolStats::registeredBytes));
    metrics.gauge("bufferBytes", () -> total(PoolStats::usedBytes));
    metrics.gauge("leases", server::leases);

    cleaner =
        Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().name("pindown-shuffle-cleaner").factory());
    long shortest = Math.min(settings.idleTimeout().toMillis(), settings.timeout().toMillis());
    long period = Math.clamp(shortest / 4, 10, 5000);
    var _ = cleaner.scheduleWithFixedDelay(this::cleanUp, period, period, TimeUnit.MILLISECONDS);
  }

  InetSocketAddress address() {
    return channel.address();
  }

  Peers peers() {
    return peers;
  }

  ReadBuffers buffers() {
    return buffers;
  }

  ShuffleMetrics metrics() {
    return metrics;
  }

  TransportConf transport() {
    return transport;
  }

  /** Unpins the buffers that are not in use. */
  void trim() {
    pools.forEach(RegionPool::trim);
  }

  private long total(ToLongFunction<PoolStats> figure) {
    return pools.stream().map(RegionPool::stats).mapToLong(figure).sum();
  }

  private void cleanUp() {
    try {
      server.expireLeases();

      peers.tend();
    } catch (RuntimeException e) {
      LOG.warn("Cannot release idle shuffle resources; trying again later.", e);
    }
  }

  @Override
  public void close() {
    try (device;
        server;
        channel;
        peers) {
      cleaner.shutdown();
    }
  }
}
