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
import io.pindown.benchmarks.Prepared.Operation;
import java.lang.foreign.Arena;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * What one operation costs on a queue with many connections. Each goes to a connection picked at
 * random and has a poll to itself, so anything that a poll spends on idle connections counts whole.
 */
final class ConnectionsSuite {
  private static final int LENGTH = 64;
  private static final String TCP = "fabric:tcp";

  /** The simulator's copies are the cheapest, so they hide least of what the queue costs. */
  private static final String SIM = "sim?pinning=none";

  private final SplittableRandom random = new SplittableRandom(1);
  private final List<Connection> serverEnds = new ArrayList<>();
  private final List<Connection> clientEnds = new ArrayList<>();
  private final WorkQueue server;
  private final WorkQueue clients;
  private final Region buffer;
  private final RemoteRegion remote;

  /** Connects each client to the server's one queue. */
  private ConnectionsSuite(Device device, int connections) {
    Domain domain = device.newDomain();
    Access access = Access.LOCAL_WRITE.and(Access.REMOTE_READ);
    buffer = domain.register(Arena.ofAuto().allocate(2 * LENGTH), access);
    remote = buffer.remote();
    server = domain.newWorkQueue(WorkQueueOptions.defaults().withSharedReceiveDepth(64));
    clients = domain.newWorkQueue();
    for (int i = 0; i < connections; i++) {
      serverEnds.add(server.newConnection());
      clientEnds.add(clients.newConnection());
      serverEnds.get(i).connect(clientEnds.get(i).address());
      clientEnds.get(i).connect(serverEnds.get(i).address());
      read(i);
    }
  }

  static void suite(Bench bench) throws Exception {
    for (String work : List.of("read", "request")) {
      bench.row(
          work + ", 1,000 connections",
          bench.jmh(() -> among(1000, SIM, work)),
          new Peer("10 of them", 2, bench.jmh(() -> among(10, SIM, work))));
      bench.row(
          "tcp: " + work + ", 5,000 connections",
          bench.jmh(() -> among(5000, TCP, work)),
          new Peer("500 of them", 2, bench.jmh(() -> among(500, TCP, work))));
    }
    if (bench.wants("tcp: memory")) {
      bench.figure("tcp: memory of an idle connection", idleBytes(5000) / 1024, "KiB");
    }
  }

  private static Operation among(int count, String device, String work) {
    ConnectionsSuite crowd = new ConnectionsSuite(Pindown.load().open(device), count);
    return work.equals("read")
        ? () -> crowd.read(crowd.random.nextInt(count))
        : () -> crowd.request(crowd.random.nextInt(count));
  }

  /** Returns the heap and native buffers of one end, after it has been used. */
  private static double idleBytes(int count) {
    long before = usedBytes();
    try (Device device = Pindown.load().open(TCP)) {
      ConnectionsSuite crowd = new ConnectionsSuite(device, count);
      crowd.random.ints(4L * count, 0, count).forEach(crowd::request);
      long bytes = usedBytes() - before;
      crowd.buffer.close();
      return bytes / (2.0 * count);
    }
  }

  private static long usedBytes() {
    var pools = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);
    return Bench.usedHeap() + pools.stream().mapToLong(BufferPoolMXBean::getMemoryUsed).sum();
  }

  /** The server reads from a client. */
  private void read(int client) {
    Bench.require(serverEnds.get(client).read(remote, 0, buffer, LENGTH, LENGTH, 1), "room");
    complete(server, clients);
  }

  /** A client sends, and the server takes the message in a shared receive. */
  private void request(int client) {
    Bench.require(server.receive(buffer, LENGTH, LENGTH, 1), "room");
    server.flush();
    Bench.require(clientEnds.get(client).send(buffer, 0, LENGTH, 2), "room");
    clients.flush();
    complete(server, null);
    complete(clients, server);
  }

  /** Where the CPU serves the peer's side, that queue is polled too. */
  private static void complete(WorkQueue queue, @Nullable WorkQueue peers) {
    while (queue.poll(ConnectionsSuite::check, 1) == 0) {
      Bench.require(peers == null || peers.poll(ConnectionsSuite::check, 1) == 0, "an idle peer");
    }
  }

  private static void check(WorkCompletion done) {
    Bench.require(done.succeeded() && done.bytes() == LENGTH, "the bytes");
  }
}
