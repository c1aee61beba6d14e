package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.ConnectOptions;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.Handshake;
import io.pindown.ListenOptions;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.benchmarks.Bench.Jmh;
import io.pindown.benchmarks.Bench.Peer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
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
@SuppressWarnings({"MustBeClosedChecker", "NullAway.Init"})
public class DataPathBenchmark {
  private static final String DEVICE = "instant0";
  private static final int IN_FLIGHT = 32;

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

  private Region source;
  private Region target;
  private RemoteRegion remote;
  private WorkQueue queue;
  private Connection connection;
  private Endpoint endpoint;
  private long tokens;

  static void onVerbs(Bench bench) throws Exception {
    String library = Programs.fakeVerbs("instant_verbs.c", DEVICE);
    var c = List.of("LD_PRELOAD=" + library, Programs.compile("verbs_read.c", library));
    for (int inFlight : new int[] {1, IN_FLIGHT}) {
      var plain = bench.c(c, inFlight, "plain");
      Jmh queue = reads(bench, "queue", inFlight).param("library", library);
      Jmh endpoint = reads(bench, "endpoint", inFlight).param("library", library);
      for (String region : List.of("registered", "pooled", "cached")) {
        String work = ", 64-byte read, " + inFlight + " in flight, " + region;
        bench.row("WorkQueue" + work, queue.param("region", region), new Peer("C", 3, plain));
        bench.row("Endpoint" + work, endpoint.param("region", region), new Peer("C", 8, plain));
      }
    }
    String link = "-Wl,-soname,librdmacm.so.1,--no-as-needed";
    Jmh direct = reads(bench, "queue", 1).param("library", library);
    Jmh rdmaCm =
        direct.param("rdmaCm", Programs.compile("instant_rdmacm.c", "-shared", link, library));
    bench.row(
        "WorkQueue through rdma_cm, 1 in flight", rdmaCm, new Peer("by address", 1.15, direct));
    bench.row("C that chains its posts", bench.c(c, IN_FLIGHT, "chained"));
  }

  /** Unordered reads on the EFA stand-in when it completes at once, against {@code efa_read.c}. */
  static void onEfa(Bench bench) throws Exception {
    String program = Programs.compile("efa_read.c", "-libverbs", "-lefa");
    Path standIn = Programs.MODULE.resolve("../../bin/fake-efa");
    // JMH starts this script in place of the JVM.
    Path java = Programs.folder("peers").resolve("java-on-efa");
    Files.writeString(
        java,
        "#!/bin/sh\nexec '%s' --delay 0 '%s' \"$@\"\n".formatted(standIn, Programs.jdk("java")));
    java.toFile().setExecutable(true);
    for (int inFlight : new int[] {1, IN_FLIGHT}) {
      bench.row(
          "unordered 64-byte read, " + inFlight + " in flight",
          reads(bench, "queue", inFlight).with(options -> options.jvm(java.toString())),
          new Peer("C", 3, bench.c(standIn, "--delay", 0, program, inFlight)));
    }
  }

  private static Jmh reads(Bench bench, String through, int inFlight) {
    return bench.jmh(DataPathBenchmark.class, through + (inFlight == 1 ? "One" : "Many"));
  }

  /** Opens the device, and connects a pair of connections and a pair of endpoints. */
  @Setup
  public void open() {
    if (!library.isEmpty()) {
      Programs.load(library);
    }
    Arena arena = Arena.ofShared();
    Domain domain = Pindown.load().open(library.isEmpty() ? "fabric:efa" : DEVICE).newDomain();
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
      Programs.load(rdmaCm);
      var listening = ListenOptions.defaults().withHandshake(Handshake.RDMA_CM);
      var connecting = ConnectOptions.defaults().withHandshake(Handshake.RDMA_CM);
      var address = domain.listen(TcpPeer.loopback(0), listening).address();
      connection = queue.connect(address, WAIT, connecting);
    }
    endpoint = domain.newEndpoint();
    Endpoint otherEndpoint = domain.newEndpoint();
    endpoint.connect(otherEndpoint.address());
    otherEndpoint.connect(endpoint.address());
  }

  @TearDown
  public void check() {
    long firstWrong = source.segment().mismatch(target.segment());
    Bench.require(firstWrong == -1 || firstWrong == LENGTH, "the bytes");
  }

  @Benchmark
  public long queueOne() {
    return readOnQueue(1);
  }

  @Benchmark
  @OperationsPerInvocation(IN_FLIGHT)
  public long queueMany() {
    return readOnQueue(IN_FLIGHT);
  }

  @Benchmark
  public long endpointOne() {
    return endpoint.read(sourceSlices[0], targetSlices[0]).await(WAIT);
  }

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
      Bench.require(connection.read(remote, offset, target, offset, LENGTH, index), "room");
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
