package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import io.pindown.Device;
import io.pindown.Pindown;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.network.buffer.FileSegmentManagedBuffer;
import org.apache.spark.network.buffer.ManagedBuffer;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import scala.Option;

/**
 * An owner and a reader in one JVM, with no cluster: real files, the simulator, and the real
 * control channel on loopback. The driver and Spark's client are stand-ins.
 */
final class TwoNodes implements AutoCloseable {
  static final String OWNER = "owner";
  static final int KIB = 1024;
  static final int MIB = 1024 * KIB;
  static final String SMALL_BUDGET = Settings.PIN_BUDGET + "=4m";
  static final String STRICT = Settings.STRICT + "=true";
  static final TransportConf TRANSPORT = new TransportConf("shuffle", MapConfigProvider.EMPTY);

  /** Without pins, so that the memlock limit of whoever runs the tests does not matter. */
  static final String SIM = "sim?pinning=none";

  final Map<String, InetSocketAddress> addresses = new ConcurrentHashMap<>();
  final AtomicInteger lookUps = new AtomicInteger();
  final List<String> askedOfSpark = new CopyOnWriteArrayList<>();
  final List<FallbackReason> reportedToDriver = new CopyOnWriteArrayList<>();
  volatile Runnable beforeLookUp = () -> {};
  volatile Runnable beforeResolving = () -> {};
  ShuffleNode owner;
  ShuffleNode reader;

  private final Path folder;
  private final Map<String, ManagedBuffer> blocks = new ConcurrentHashMap<>();
  private final Map<String, String> unavailable = new ConcurrentHashMap<>();
  private final List<ShuffleNode> started = new ArrayList<>();

  TwoNodes(Path folder) {
    this.folder = folder;
  }

  /** Starts both with the same settings, each as {@code key=value}. */
  void start(String ownerDevice, String readerDevice, String... settings) {
    owner = node(OWNER, ownerDevice, settings);
    reader = node("reader", readerDevice, settings);
  }

  ShuffleNode node(String id, String device, String... settings) {
    return node(id, () -> Pindown.load().open(device), settings);
  }

  ShuffleNode node(String id, Supplier<Device> device, String... settings) {
    SparkConf conf = conf(settings);
    ShuffleNode node =
        ShuffleNode.start(
            Settings.from(conf, 1), control(id, conf), new Directory(), this::resolve, device);
    started.add(node);
    return node;
  }

  static SparkConf conf(String... settings) {
    SparkConf conf = new SparkConf(false);
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      conf.set(parts[0], parts[1]);
    }
    return conf;
  }

  static ControlChannel.Config control(String id, SparkConf conf) {
    SecurityManager security =
        new SecurityManager(conf, Option.empty(), SecurityManager.$lessinit$greater$default$3());
    return new ControlChannel.Config(
        conf.get("spark.app.id", "app"),
        id,
        conf.get("test.host", "127.0.0.1"),
        "127.0.0.1",
        ControlChannel.transportConf(conf, Settings.from(conf, 1), security),
        security);
  }

  Path file(int shuffle, int map) {
    return folder.resolve("shuffle_%d_%d_0.data".formatted(shuffle, map));
  }

  /** Writes a map file of seeded bytes, and returns its blocks by name. */
  Map<String, byte[]> write(int shuffle, int map, int... lengths) throws IOException {
    byte[] all = new byte[Arrays.stream(lengths).sum()];
    new Random(31L * shuffle + map + all.length).nextBytes(all);
    Files.deleteIfExists(file(shuffle, map));
    Files.write(file(shuffle, map), all);
    Map<String, byte[]> written = new LinkedHashMap<>();
    for (int reduce = 0, at = 0; reduce < lengths.length; at += lengths[reduce++]) {
      String name = "shuffle_%d_%d_%d".formatted(shuffle, map, reduce);
      declare(name, file(shuffle, map), at, lengths[reduce]);
      written.put(name, Arrays.copyOfRange(all, at, at + lengths[reduce]));
    }
    return written;
  }

  void declare(String name, Path file, long offset, long length) {
    blocks.put(name, new FileSegmentManagedBuffer(TRANSPORT, file.toFile(), offset, length));
  }

  static int[] times(int count, int length) {
    int[] lengths = new int[count];
    Arrays.fill(lengths, length);
    return lengths;
  }

  TaskClient newTask() {
    return reader.newClient(new SparkClient());
  }

  /** Fetches the blocks as one task, and checks that each arrives once and whole. */
  void assertFetches(Map<String, byte[]> expected) {
    try (TaskClient task = newTask()) {
      Received.from(task, expected.keySet(), null).assertAre(expected);
    }
  }

  static long metric(ShuffleNode node, String name) {
    return switch (node.metrics().metricRegistry().getMetrics().get(name)) {
      case Counter counter -> counter.getCount();
      case Gauge<?> gauge -> (Long) gauge.getValue();
      case null, default -> throw new AssertionError("There is no metric " + name);
    };
  }

  void assertNothingIsHeld() {
    Eventually.passes(() -> {
      assertThat(metric(owner, "leases")).as("leases").isZero();
      assertThat(metric(owner, "bufferBytes")).as("staged bytes").isZero();
      assertThat(metric(reader, "bufferBytes")).as("read buffers").isZero();
    });
  }

  private ManagedBuffer resolve(ShuffleBlock wanted) throws IOException {
    String name = wanted.id().name();
    beforeResolving.run();
    ManagedBuffer block = blocks.get(name);
    if (block == null) {
      throw new FileNotFoundException(name + ".index");
    }
    return block;
  }

  @Override
  public void close() {
    started.forEach(ShuffleNode::close);
  }

  private final class Directory implements PeerDirectory {
    @Override
    public void publish(String executorId, InetSocketAddress control) {
      addresses.put(executorId, control);
    }

    @Override
    public void publishUnavailable(String executorId, String reason) {
      unavailable.put(executorId, reason);
    }

    @Override
    public void reportFallback(RdmaFailure why) {
      reportedToDriver.add(why.reason());
    }

    @Override
    public InetSocketAddress lookUp(String executorId) throws RdmaFailure {
      lookUps.incrementAndGet();
      beforeLookUp.run();
      InetSocketAddress address = addresses.get(executorId);
      if (address == null) {
        throw new RdmaFailure(
            FallbackReason.PEER_UNAVAILABLE, unavailable.getOrDefault(executorId, "It is gone."));
      }
      return address;
    }
  }

  private final class SparkClient extends BlockStoreClient {
    @Override
    public void fetchBlocks(
        String host,
        int port,
        String executorId,
        String[] names,
        BlockFetchingListener listener,
        DownloadFileManager files) {
      for (String name : names) {
        askedOfSpark.add(name);
        ManagedBuffer block = blocks.get(name);
        if (block == null) {
          listener.onBlockFetchFailure(name, new FileNotFoundException(name));
        } else {
          listener.onBlockFetchSuccess(name, block);
        }
      }
    }

    @Override
    public void close() {}
  }
}
