package io.pindown.spark;

import io.pindown.Access;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.DomainOptions;
import io.pindown.Endpoint;
import io.pindown.PoolOptions;
import io.pindown.PoolStats;
import io.pindown.RegionPool;
import java.util.List;
import java.util.function.ToLongFunction;

/** Everything that an executor with a device has, as an owner and as a reader. */
final class Rdma implements AutoCloseable {
  final ShuffleMetrics metrics;
  final RegionPool receive;
  final RegionPool transit;
  final ControlChannel channel;
  final Peers peers;

  private final Device device;
  private final List<RegionPool> pools;
  private final BlockServer server;

  /** Starts to serve blocks. It takes the device over, unless it throws. */
  Rdma(
      Device device,
      Settings settings,
      Launch launch,
      DirectoryClient directory,
      LocalBlocks localBlocks,
      ShuffleMetrics metrics) {
    this.device = device;
    this.metrics = metrics;

    PinBudget budget = settings.budget();
    Domain domain = device.newDomain(DomainOptions.defaults().withMaxPinnedBytes(budget.total()));
    // Finds out now, and not in every fetch, if the device has no endpoints or no active port.
    try (Endpoint trial = domain.newEndpoint()) {
      var _ = trial.receiveScattered(List.of());
    }

    PoolOptions options =
        PoolOptions.defaults()
            .withMaxWait(settings.timeout())
            .withIdleTimeout(settings.idleTimeout());
    receive = domain.newPool(Access.LOCAL_WRITE, options.withMaxBytes(budget.receive()));
    transit = domain.newPool(Access.LOCAL_WRITE, options.withMaxBytes(budget.transit()));
    RegionPool staging =
        domain.newPool(
            Access.REMOTE_READ,
            options
                .withMaxBytes(budget.staging())
                .withSharedKeys(true) // Any executor may ask for any block.
                .withMaxWait(settings.timeout().dividedBy(2))); // Refuse before a reader gives up.
    pools = List.of(receive, transit, staging);

    BlockLocator locator = new BlockLocator(localBlocks, staging, budget.pieceLength(), metrics);
    server = new BlockServer(launch.identityOf(launch.executorId()), settings, domain, locator);
    channel = new ControlChannel(launch, settings, server);
    peers = new Peers(domain, channel, directory, settings);

    metrics.registry.registerGauge("pinnedBytes", () -> total(PoolStats::registeredBytes));
    metrics.registry.registerGauge("bufferBytes", () -> total(PoolStats::usedBytes));
    metrics.registry.registerGauge("leases", server::leases);
  }

  /** Unpins the buffers that are not in use. */
  void trim() {
    pools.forEach(RegionPool::trim);
  }

  private long total(ToLongFunction<PoolStats> figure) {
    return pools.stream().map(RegionPool::stats).mapToLong(figure).sum();
  }

  @Override
  public void close() {
    try (device;
        server) {
      channel.close();
    }
  }
}
