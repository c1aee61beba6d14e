package io.pindown.spark;

import io.pindown.Device;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An executor's part in the shuffle. It either has RDMA, or knows why not; it always starts. */
final class ShuffleNode implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ShuffleNode.class);

  private final Settings settings;
  private final PeerDirectory directory;
  private final ShuffleMetrics metrics;
  private final @Nullable Rdma rdma;
  private final @Nullable RdmaFailure whyNot;

  private ShuffleNode(
      Settings settings,
      PeerDirectory directory,
      ShuffleMetrics metrics,
      @Nullable Rdma rdma,
      @Nullable RdmaFailure whyNot) {
    this.settings = settings;
    this.directory = directory;
    this.metrics = metrics;
    this.rdma = rdma;
    this.whyNot = whyNot;
  }

  /** Opens the device and the control port, and tells the directory how that went. */
  static ShuffleNode start(
      Settings settings,
      ControlChannel.Config control,
      PeerDirectory directory,
      LocalBlocks localBlocks,
      Supplier<Device> opener) {
    ShuffleMetrics metrics = new ShuffleMetrics();
    Device device = null;
    Rdma rdma;
    try {
      settings.requireEncryptionIsKept(control.security());
      device = opener.get();
      rdma = new Rdma(device, settings, control, directory, localBlocks, metrics);
    } catch (Exception
        | LinkageError e) { // Spark throws checked exceptions that it does not declare.
      if (device != null) {
        device.close();
      }
      RdmaFailure failure =
          e instanceof RdmaFailure known
              ? known
              : new RdmaFailure(
                  FallbackReason.NO_DEVICE,
                  "Executor %s cannot start RDMA".formatted(control.executorId()),
                  e);
      directory.publishUnavailable(control.executorId(), failure.detail());
      return new ShuffleNode(settings, directory, metrics, null, failure);
    }
    directory.publish(control.executorId(), rdma.address());
    LOG.info(
        "Shuffle blocks go by RDMA over {}, with {} MiB of pinned memory at most and control port {}.",
        device.name(),
        settings.budget().total() >> 20,
        rdma.address().getPort());
    return new ShuffleNode(settings, directory, metrics, rdma, null);
  }

  /** Returns a client for one reader of one task, which falls back on Spark's. */
  TaskClient newClient(BlockStoreClient sparkClient) {
    return new TaskClient(this, sparkClient);
  }

  /** Returns this executor's RDMA, or throws the reason why it has none. */
  Rdma rdma() throws RdmaFailure {
    if (whyNot != null) {
      throw whyNot;
    }
    return Objects.requireNonNull(rdma);
  }

  boolean isStrict() {
    return settings.strict();
  }

  ShuffleMetrics metrics() {
    return metrics;
  }

  /** Counts blocks that go to Spark's client, and tells the driver of the first of each reason. */
  void fellBack(RdmaFailure failure, int blocks) {
    if (metrics.fellBack(failure, blocks)) {
      directory.reportFallback(failure);
    }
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
