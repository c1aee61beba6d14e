package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.Listener;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.benchmarks.Bench.Peer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Reads 64 bytes on a libibverbs that completes at once, as {@code verbs_read.c} does. */
@State(Scope.Thread)
@SuppressWarnings({"restricted", "NullAway.Init"})
public class DataPathBenchmark {
  static final String DEVICE = "instant0";
  static final int IN_FLIGHT = 32;

  private static final int LENGTH = 64;
  private static final Duration WAIT = Duration.ofSeconds(10);

  /** The file of the libibverbs, or nothing for the EFA stand-in that this JVM runs on. */
  @Param("")
  public String library;

  /** The file of a librdmacm through which the work queue connects, or nothing. */
  @Param("")
  public String rdmaCm;

  /** Where the target comes from: "registered", "pooled" or "cached". */
  @Param("registered")
  public String region;

  private final Consumer<WorkCompletion> handler = this::handle;
  private final Transfer[] transfers = new Transfer[IN_FLIGHT];
  private final RemoteRegion[] sourceSlices = new RemoteRegion[IN_FLIGHT];
  private final Region[] targetSlices = new Region[IN_FLIGHT];

  private Arena arena;
  private Device device;
  private Region source;
  private Region target;
  private RemoteRegion remote;
  private WorkQueue queue;
  private Connection connection;
  private Endpoint endpoint;
  private long tokens;

  static void suite(Bench bench) {
    String library = Bench.fakeVerbs("instant_verbs.c", DEVICE, Map.of());
    String program = Bench.compile("verbs_read.c", library);
    for (int inFlight : new int[] {1, IN_FLIGHT}) {
      var c = bench.c("LD_PRELOAD=" + library, program, inFlight, "plain");
      for (String region : List.of("registered", "pooled", "cached")) {
        String count = inFlight == 1 ? "One" : "Many";
        String work = ", 64-byte read, " + inFlight + " in flight, " + region;
        String[] parameters = {"library=" + library, "region=" + region};
        bench.row(
            "WorkQueue" + work,
            bench.jmh(DataPathBenchmark.class, "queue" + count, parameters),
            new Peer("C", 3, c));
        bench.row(
            "Endpoint" + work,
            bench.jmh(DataPathBenchmark.class, "endpoint" + count, parameters),
            new Peer("C", 8, c));
      }
    }
    String rdmaCm =
        Bench.compile(
            "instant_rdmacm.c", "-shared", "-Wl,-soname,librdmacm.so.1,--no-as-needed", library);
    bench.row(
        "WorkQueue through rdma_cm, 1 in flight",
        bench.jmh(DataPathBenchmark.class, "queueOne", "library=" + library, "rdmaCm=" + rdmaCm),
        new Peer(
            "by address",
            1.15,
            bench.jmh(DataPathBenchmark.class, "queueOne", "library=" + library)));
    bench.row(
        "C that chains its posts", bench.c("LD_PRELOAD=" + library, program, IN_FLIGHT, "chained"));
  }

  /** Opens the device, and connects a pair of connections and a pair of endpoints. */
  @Setup
  @SuppressWarnings("MustBeClosedChecker") // by the teardown
  public void open() {
    if (!library.isEmpty()) {
      // Loaded first, it is what the dynamic linker then finds under the library's name.
      var _ = SymbolLookup.libraryLookup(Path.of(library), Arena.global());
    }
    arena = Arena.ofShared();
    device = Pindown.load().open(library.isEmpty() ? "fabric:efa" : DEVICE);
    Domain domain = device.newDomain();
    source = domain.register(arena.allocate(IN_FLIGHT * LENGTH).fill((byte) 7), Access.REMOTE_READ);
    MemorySegment memory = arena.allocate(IN_FLIGHT * LENGTH);
    target =
        switch (region) {
          case "pooled" -> domain.newPool(Access.LOCAL_WRITE).allocate(memory.byteSize());
          case "cached" -> domain.newCache().acquire(memory, Access.LOCAL_WRITE);
          default -> domain.register(memory, Access.LOCAL_WRITE);
        };
    remote = source.remote();
    for (int index = 0; index < IN_FLIGHT; index++) {
      sourceSlices[index] = remote.slice((long) index * LENGTH, LENGTH);
      targetSlices[index] = target.slice((long) index * LENGTH, LENGTH);
    }
    queue = domain.newWorkQueue();
    connection = queue.newConnection(EndpointOptions.defaults().withOrdered(!library.isEmpty()));
    Connection otherConnection = domain.newWorkQueue().newConnection();
    if (rdmaCm.isEmpty()) {
      connection.connect(otherConnection.address());
      otherConnection.connect(connection.address());
    } else {
      var _ = SymbolLookup.libraryLookup(Path.of(rdmaCm), Arena.global());
      InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
      Listener listener =
          domain.listen(any, ListenOptions.defaults().withHandshake(Handshake.RDMA_CM));
      connection =
          queue.connect(
              listener.address(), WAIT, ConnectOptions.defaults().withHandshake(Handshake.RDMA_CM));
    }
    endpoint = domain.newEndpoint();
    Endpoint otherEndpoint = domain.newEndpoint();
    endpoint.connect(otherEndpoint.address());
    otherEndpoint.connect(endpoint.address());
  }

  /** Checks that the bytes came, and closes the device. */
  @TearDown
  public void close() {
    long firstWrong = source.segment().mismatch(target.segment());
    source.close();
    target.close();
    device.close();
    arena.close();
    if (firstWrong != -1 && firstWrong != LENGTH) {
      throw new IllegalStateException("Byte " + firstWrong + " was not read.");
    }
  }

  /** Posts one read, and polls until it is done. */
  @Benchmark
  public long queueOne() {
    return readOnQueue(1);
  }

  /** Posts 32 reads, and polls until all are done. */
  @Benchmark
  @OperationsPerInvocation(IN_FLIGHT)
  public long queueMany() {
    return readOnQueue(IN_FLIGHT);
  }

  /** Starts one read, and awaits it. */
  @Benchmark
  public long endpointOne() {
    return endpoint.read(sourceSlices[0], targetSlices[0]).await(WAIT);
  }

  /** Starts 32 reads, and awaits each. */
  @Benchmark
  @OperationsPerInvocation(IN_FLIGHT)
  public long endpointMany() {
    for (int index = 0; index < IN_FLIGHT; index++) {
      transfers[index] = endpoint.read(sourceSlices[index], targetSlices[index]);
    }
    long bytes = 0;
    for (Transfer transfer : transfers) {
      bytes += transfer.await(WAIT);
    }
    return bytes;
  }

  private long readOnQueue(int reads) {
    for (int index = 0; index < reads; index++) {
      long offset = (long) index * LENGTH;
      if (!connection.read(remote, offset, target, offset, LENGTH, index)) {
        throw new IllegalStateException("The connection is full.");
      }
    }
    for (int left = reads; left > 0; ) {
      left -= queue.poll(handler, IN_FLIGHT);
    }
    return tokens;
  }

  private void handle(WorkCompletion done) {
    if (!done.succeeded()) {
      throw done.failure().orElseThrow();
    }
    tokens += done.token();
  }
}
