package io.pindown.benchmarks;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Device;
import io.pindown.Domain;
import io.pindown.Pindown;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkCompletion;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import io.pindown.benchmarks.Bench.Peer;
import java.lang.foreign.Arena;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * What one operation costs on a queue with many connections. Each goes to a connection picked at
 * random and has a poll to itself, so anything that a poll spends on idle connections counts whole.
 */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init")
public class ConnectionsBenchmark {
  private static final int LENGTH = 64;

  /** How many connections the server's queue has. */
  @Param("10")
  public int connections;

  /** The simulator's copies are the cheapest, so they hide least of what the queue costs. */
  @Param("sim?pinning=none")
  public String name;

  private final SplittableRandom random = new SplittableRandom(1);
  private Device device;
  private WorkQueue server;
  private WorkQueue clients;
  private Connection[] serverEnds;
  private Connection[] clientEnds;
  private Region buffer;
  private RemoteRegion remote;

  static void suite(Bench bench) {
    for (String method : List.of("read", "request")) {
      bench.row(
          method + ", 1,000 connections",
          bench.jmh(ConnectionsBenchmark.class, method, "connections=1000"),
          new Peer(
              "10 of them", 2, bench.jmh(ConnectionsBenchmark.class, method, "connections=10")));
      bench.row(
          "tcp: " + method + ", 5,000 connections",
          bench.jmh(ConnectionsBenchmark.class, method, "connections=5000", "name=fabric:tcp"),
          new Peer(
              "500 of them",
              2,
              bench.jmh(ConnectionsBenchmark.class, method, "connections=500", "name=fabric:tcp")));
    }
    if (bench.wants("tcp: memory")) {
      bench.figure("tcp: memory of an idle connection", idleBytes(5000) / 1024.0, "KiB");
    }
  }

  /** Returns the heap and native buffers of one end, after it has been used. */
  private static long idleBytes(int count) {
    long before = usedBytes();
    ConnectionsBenchmark crowd = new ConnectionsBenchmark();
    crowd.connections = count;
    crowd.name = "fabric:tcp";
    crowd.connect();
    for (int i = 0; i < 4 * count; i++) {
      crowd.request();
    }
    long bytes = usedBytes() - before;
    crowd.close();
    return bytes / (2L * count);
  }

  private static long usedBytes() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed()
        + ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
            .mapToLong(BufferPoolMXBean::getMemoryUsed)
            .sum();
  }

  /** Connects each client to the server's one queue. */
  @Setup
  public void connect() {
    device = Pindown.load().open(name);
    Domain domain = device.newDomain();
    buffer =
        domain.register(
            Arena.ofAuto().allocate(2 * LENGTH), Access.LOCAL_WRITE.and(Access.REMOTE_READ));
    remote = buffer.remote();
    server = domain.newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(64));
    clients = domain.newWorkQueue();
    serverEnds = new Connection[connections];
    clientEnds = new Connection[connections];
    for (int i = 0; i < connections; i++) {
      serverEnds[i] = server.newConnection();
      clientEnds[i] = clients.newConnection();
      serverEnds[i].connect(clientEnds[i].address());
      clientEnds[i].connect(serverEnds[i].address());
      require(serverEnds[i].read(remote, 0, buffer, LENGTH, LENGTH, 1));
      complete(server, clients);
    }
  }

  /** Closes everything. */
  @TearDown
  public void close() {
    buffer.close();
    device.close();
  }

  /** The server reads from a client. */
  @Benchmark
  public void read() {
    require(serverEnds[random.nextInt(connections)].read(remote, 0, buffer, LENGTH, LENGTH, 1));
    complete(server, clients);
  }

  /** A client sends, and the server takes the message in a shared receive. */
  @Benchmark
  public void request() {
    require(server.receive(buffer, LENGTH, LENGTH, 1));
    server.flush();
    require(clientEnds[random.nextInt(connections)].send(buffer, 0, LENGTH, 2));
    clients.flush();
    complete(server, null);
    complete(clients, server);
  }

  /** Where the CPU serves the peer's side, that queue is polled too. */
  private static void complete(WorkQueue queue, @Nullable WorkQueue peers) {
    while (queue.poll(ConnectionsBenchmark::check, 1) == 0) {
      require(peers == null || peers.poll(ConnectionsBenchmark::check, 1) == 0);
    }
  }

  private static void check(WorkCompletion done) {
    require(done.succeeded() && done.bytes() == LENGTH);
  }

  private static void require(boolean condition) {
    if (!condition) {
      throw new IllegalStateException("An operation was refused, or failed.");
    }
  }
}
