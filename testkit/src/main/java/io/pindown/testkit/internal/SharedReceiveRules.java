package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.SHORT;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.Region;
import io.pindown.WorkQueueOptions;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testkit.internal.QueueProbe.Done;
import io.pindown.testkit.internal.QueueProbe.Served;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/** The rule on receives that the connections of a queue share. */
final class SharedReceiveRules {
  private static final int CLIENTS = 3;
  private static final int MESSAGES = 4;
  private static final int DEPTH = 4;

  private SharedReceiveRules() {}

  static void sharedReceives(Trial trial) {
    trial.onDevice(SharedReceiveRules::eachMessageNamesItsSender);
    trial.onDevice(SharedReceiveRules::receivesOutliveAConnection);
    trial.onDevice(SharedReceiveRules::aClosedArenaTakesItsReceivesBack);
  }

  private static QueueProbe sharedQueue(Probe probe) {
    probe.needEndpoints();
    WorkQueueOptions options = WorkQueueOptions.defaults().withSharedReceiveDepth(DEPTH);
    Probe.need(
        probe.capabilities.sharedReceives(),
        "shared receives",
        () -> probe.domain.newWorkQueue(options));
    return new QueueProbe(probe, options);
  }

  private static void eachMessageNamesItsSender(Probe probe) {
    QueueProbe queue = sharedQueue(probe);
    Region messages = probe.buffer(CLIENTS * MESSAGES * SHORT);
    Map<Connection, Queue<Region>> sent = new HashMap<>();
    // All are sent first, and there are more than the queue holds receives.
    for (int client = 0; client < CLIENTS; client++) {
      Served served = queue.serve();
      Queue<Region> own = new ArrayDeque<>();
      sent.put(served.connection(), own);
      for (int i = 0; i < MESSAGES; i++) {
        Region message = messages.slice((long) (client * MESSAGES + i) * SHORT, SHORT - i);
        own.add(message);
        served.peer().send(message);
      }
    }
    Region inbox = probe.buffer(messages.length());
    List<Long> receives = new ArrayList<>();
    for (long at = 0; at < inbox.length(); at += SHORT) {
      long offset = at;
      receives.add(queue.post(token -> queue.queue.receive(inbox, offset, SHORT, token)));
    }
    receives.forEach(token -> queue.requireSuccess(token, "a shared receive"));
    for (long token : queue.completed()) {
      Done done = queue.await(token, "a shared receive");
      Region message =
          sent.getOrDefault(done.connection().orElseThrow(), new ArrayDeque<>()).poll();
      String what = "The next message of the connection that a shared receive names";
      if (message == null) {
        throw new Violation(what + " does not exist.");
      }
      require(
          done.bytes() == message.length(),
          "%s has %d bytes, not %d.",
          what,
          message.length(),
          done.bytes());
      MemorySegment received =
          inbox.segment().asSlice((long) receives.indexOf(token) * SHORT, done.bytes());
      requireSame(bytes(message.segment()), bytes(received), what);
    }
  }

  private static void receivesOutliveAConnection(Probe probe) {
    QueueProbe queue = sharedQueue(probe);
    Served leaving = queue.serve();
    Served staying = queue.serve();
    Region inbox = probe.buffer(SHORT);
    long receive = queue.post(token -> queue.queue.receive(inbox, 0, SHORT, token));
    queue.queue.flush();
    leaving.connection().close();
    requireArrives(
        probe, queue, staying, receive, inbox, "a shared receive, after another connection closed");
  }

  private static void aClosedArenaTakesItsReceivesBack(Probe probe) {
    QueueProbe queue = sharedQueue(probe);
    var _ = queue.serve();
    MemorySegment memory = probe.allocate(SHORT);
    byte[] before = bytes(memory);
    long cancelled;
    // A view, so that the memory is still mapped if the receive does survive.
    try (Arena brief = Arena.ofShared()) {
      Region doomed =
          probe.register(RawMemory.view(memory.address(), SHORT, brief), Access.LOCAL_WRITE);
      cancelled = queue.post(token -> queue.queue.receive(doomed, 0, SHORT, token));
      queue.queue.flush();
    }
    String what = "a shared receive whose arena closed";
    require(queue.await(cancelled, what).failure().isPresent(), "This succeeded: %s.", what);
    Region inbox = probe.buffer(SHORT);
    long receive = queue.post(token -> queue.queue.receive(inbox, 0, SHORT, token));
    requireArrives(
        probe,
        queue,
        queue.serve(),
        receive,
        inbox,
        "a shared receive, after an arena closed under another");
    requireSame(before, bytes(memory), "The memory of " + what);
  }

  private static void requireArrives(
      Probe probe, QueueProbe queue, Served from, long receive, Region inbox, String what) {
    Region message = probe.buffer(SHORT);
    from.peer().send(message);
    queue.requireSuccess(receive, what);
    requireSame(bytes(message.segment()), bytes(inbox.segment()), "The message in " + what);
  }
}
