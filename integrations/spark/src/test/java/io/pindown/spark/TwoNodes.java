package io.pindown.spark;

import static org.assertj.core.api.Assertions.assertThat;

import com.codahale.metrics.Counter;
import com.codahale.metrics.Gauge;
import io.pindown.Device;
import io.pindown.Pindown;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.storage.BlockId;
import scala.Option;

/**
 * An owner and a reader in one JVM, with no cluster: real files, the simulator, the real directory,
 * and the real control channel on loopback. Spark's client is a stand-in.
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

  final Map<String, String> damage = new ConcurrentHashMap<>();
  volatile Runnable beforeLookUp = () -> {};
  volatile Runnable beforeResolving = () -> {};
  ShuffleNode owner;
  ShuffleNode reader;

  private final Path folder;
  private final Map<String, ManagedBuffer> blocks = new ConcurrentHashMap<>();
  private final RpcEnv driver;
  final RpcEndpointRef directory;
  private final List<ShuffleNode> started = new ArrayList<>();

  TwoNodes(Path folder) {
    this.folder = folder;
    Launch launch = launch("driver", conf());
    driver = RpcEnv.create("driver", "127.0.0.1", 0, launch.conf(), launch.security(), true);
    directory = new Directory(driver).self();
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
        new ShuffleNode(
            Settings.from(conf, 1), launch(id, conf), new Driver(), new Blocks(), device);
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

  static Launch launch(String id, SparkConf conf) {
    SecurityManager security =
        new SecurityManager(conf, Option.empty(), SecurityManager.$lessinit$greater$default$3());
    conf.setIfMissing("spark.app.id", "app");
    return new Launch(conf, security, id, conf.get("test.host", "127.0.0.1"), "127.0.0.1", 1);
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
    return new TaskClient(reader, new SparkClient());
  }

  /** Fetches the blocks as one task, and checks that each arrives once and whole. */
  void assertFetches(Map<String, byte[]> expected) {
    try (TaskClient task = newTask()) {
      Received.from(task, expected.keySet(), null).assertAre(expected);
    }
  }

  static long metric(ShuffleNode node, String name) {
    return switch (node.metrics.metricRegistry().getMetrics().get(name)) {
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

  private final class Blocks extends LocalBlocks {
    Blocks() {
      super(conf(), null, null);
    }

    @Override
    ManagedBuffer find(BlockId wanted) {
      beforeResolving.run();
      ManagedBuffer block = blocks.get(wanted.name());
      if (block == null) {
        throw new UncheckedIOException(new FileNotFoundException(wanted + ".index"));
      }
      return block;
    }

    @Override
    Optional<String> findDamage(BlockId block) {
      return Optional.ofNullable(damage.get(block.name()));
    }
  }

  @Override
  public void close() {
    started.forEach(ShuffleNode::close);
    driver.shutdown();
  }

  private final class Driver extends DirectoryClient {
    Driver() {
      super(directory);
    }

    @Override
    void publish(String executorId, String host, int port) {
      super.publish(executorId, host, port);
      addresses.put(executorId, InetSocketAddress.createUnresolved(host, port));
    }

    @Override
    InetSocketAddress lookUp(String executorId) throws RdmaFailure {
      lookUps.incrementAndGet();
      beforeLookUp.run();
      return super.lookUp(executorId);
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
