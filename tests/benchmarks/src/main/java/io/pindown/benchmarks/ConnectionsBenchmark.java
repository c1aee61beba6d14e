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
import java.util.List;
import java.util.SplittableRandom;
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
    }
  }

  /** Connects each client to the server's one queue. */
  @Setup
  public void connect() {
    // Its copies are the cheapest, so they hide least of what the queue costs.
    device = Pindown.load().open("sim?pinning=none");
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
    complete(server);
  }

  /** A client sends, and the server takes the message in a shared receive. */
  @Benchmark
  public void request() {
    require(server.receive(buffer, LENGTH, LENGTH, 1));
    server.flush();
    require(clientEnds[random.nextInt(connections)].send(buffer, 0, LENGTH, 2));
    complete(clients);
    complete(server);
  }

  private static void complete(WorkQueue queue) {
    while (queue.poll(ConnectionsBenchmark::check, 1) == 0) {
      Thread.onSpinWait();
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
