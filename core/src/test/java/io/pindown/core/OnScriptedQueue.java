package io.pindown.core;

import static io.pindown.spi.Work.Opcode.READ;
import static io.pindown.spi.Work.Opcode.RECEIVE;
import static io.pindown.spi.Work.Opcode.SEND;
import static io.pindown.spi.Work.Opcode.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Domain;
import io.pindown.EndpointOptions;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.WorkQueue;
import io.pindown.WorkQueueOptions;
import io.pindown.spi.ConnectionLimits;
import io.pindown.spi.ConnectionLimits.Ordering;
import io.pindown.spi.Work.Opcode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;

/** A work queue with one connection, over a driver's queue that the test scripts. */
abstract class OnScriptedQueue extends OnRecordingDriver {
  static final Duration WAIT = Duration.ofSeconds(30);
  static final RemoteRegion REMOTE = new RemoteRegion(5000, 1000, 9);

  Domain own;
  Region memory;
  WorkQueue queue;
  Connection connection;
  ScriptedQueue script;

  void open(int depth, long maxLength, Ordering ordering) {
    open(
        new ConnectionLimits(depth, depth, maxLength, ordering, Duration.ZERO, Duration.ZERO),
        WorkQueueOptions.defaults(),
        EndpointOptions.defaults());
  }

  void open(ConnectionLimits limits, WorkQueueOptions queueOptions, EndpointOptions options) {
    if (own == null) {
      driver.limits.atomics(true).immediateData(true).sharedReceives(true).maxMessageRegions(2);
      own = driver.open().newDomain();
      memory = own.register(arena.allocate(4000), Access.LOCAL_WRITE);
    }
    driver.connectionLimits = limits;
    queue = own.newWorkQueue(queueOptions);
    script = driver.queues.getLast();
    connection = connect(options);
  }

  Connection connect(EndpointOptions options) {
    Connection made = queue.newConnection(options);
    made.connect(made.address());
    return made;
  }

  @AfterEach
  void closeOwnDevice() {
    if (own != null) {
      own.device().close();
    }
  }

  /** Posts an operation whose buffers lie 1,000 bytes apart. */
  void post(Opcode opcode, long token, long... lengths) {
    List<Region> list = buffers(lengths);
    boolean posted =
        switch (opcode) {
          case READ -> connection.readScattered(REMOTE, 0, list, token);
          case WRITE -> connection.writeGathered(list, REMOTE, 0, token);
          case SEND -> connection.sendGathered(list, token);
          case RECEIVE -> connection.receiveScattered(list, token);
          default -> connection.fetchAndAdd(REMOTE, 0, 1, memory, 0, token);
        };
    assertThat(posted).isTrue();
  }

  List<Region> buffers(long... lengths) {
    return IntStream.range(0, lengths.length)
        .mapToObj(index -> memory.slice(1000L * index, lengths[index]))
        .toList();
  }

  /** Returns all that has completed: the token of a success, and else the kind and the message. */
  List<Object> takeDone() {
    List<Object> done = new ArrayList<>();
    // A poll that begins with no report left has seen them all, whichever thread took them.
    boolean reportsLeft = true;
    for (int count = 1; reportsLeft || count > 0; ) {
      reportsLeft = script.hasReports();
      count =
          queue.poll(
              each ->
                  done.add(
                      each.succeeded()
                          ? each.token()
                          : each.kind() + ": " + each.failure().orElseThrow().getMessage()),
              64);
    }
    return done;
  }
}
