package io.pindown.spark;

import io.pindown.Device;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An executor's part in the shuffle. It either has RDMA, or knows why not; it always starts. */
final class ShuffleNode implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleNode.class);

  final Settings settings;
  final ShuffleMetrics metrics = new ShuffleMetrics();

  private final DirectoryClient directory;
  private final Set<FallbackReason> reported = ConcurrentHashMap.newKeySet();
  private @Nullable Rdma rdma;
  private @Nullable RdmaFailure whyNot;

  /** Opens the device and the control port, and tells the directory how that went. */
  ShuffleNode(
      Settings settings,
      Launch launch,
      DirectoryClient directory,
      LocalBlocks localBlocks,
      Supplier<Device> opener) {
    this.settings = settings;
    this.directory = directory;
    Device device = null;
    try {
      settings.requireEncryptionIsKept(launch.security());
      device = opener.get();
      rdma = new Rdma(device, settings, launch, directory, localBlocks, metrics);
    } catch (Exception | LinkageError e) { // Scala code throws undeclared checked exceptions.
      if (device != null) {
        device.close();
      }
      String action = "Executor %s cannot start RDMA".formatted(launch.executorId());
      whyNot =
          e instanceof RdmaFailure known
              ? known
              : new RdmaFailure(FallbackReason.NO_DEVICE, action, e);
      directory.publishUnavailable(launch.executorId(), whyNot.getMessage());
      return;
    }
    directory.publish(launch.executorId(), launch.host(), rdma.channel.port());
    LOG.info(
        "Shuffle blocks go by RDMA over {}, with {} MiB of pinned memory at most and control port {}.",
        device.name(),
        settings.budget().total() >> 20,
        rdma.channel.port());
  }

  /** Returns this executor's RDMA, or throws the reason why it has none. */
  Rdma rdma() throws RdmaFailure {
    if (whyNot != null) {
      throw whyNot;
    }
    return Objects.requireNonNull(rdma);
  }

  /** Counts blocks that go to Spark's client, and reports the first case of each reason. */
  void fellBack(RdmaFailure failure, int blocks) {
    metrics.fallbackBlocks(failure.reason()).inc(blocks);
    if (reported.add(failure.reason())) {
      LOG.warn(
          "Shuffle blocks go by Spark's own client, not by RDMA: {} (Logged once; the metric"
              + " pindown.fallbackBlocks.{} counts them.)",
          failure.getMessage(),
          failure.reason().metricName);
      directory.reportFallback(failure);
    }
    LOG.debug("{} blocks go by Spark's own client.", blocks, failure);
  }

  /** Unpins the buffers that are not in use. */
  void trim() {
    if (rdma != null) {
      rdma.trim();
    }
  }

  @Override
  public void close() {
    if (rdma != null) {
      rdma.close();
    }
  }
}
