package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.require;
import static io.pindown.testkit.runner.Violation.requireEqual;
import static io.pindown.testkit.runner.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.EndpointOptions;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testkit.runner.TestQueue.Done;
import io.pindown.testkit.runner.TestQueue.Pair;
import io.pindown.testkit.runner.TestQueue.Served;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Future;

/** The rules on work queues. */
final class QueueRules extends Trial {
  private static final int CONNECTIONS = 3;
  private static final int DEPTH = 8;
  private static final int OPERATIONS = 123;

  /** Lengths up to this lie on both sides of what adapters send inline. */
  private static final long SLOT = 512;

  /** Long enough for later work to overtake it, if the device lets it. */
  private static final int LONG = 256 * 1024;

  private static final int READS = 200;
  private static final int ROUNDS = 3;
  private static final int SHARED_RECEIVES = 4;

  /** An operation whose completion should mean that one range of bytes equals another. */
  private record Expected(long token, Connection connection, Region source, Region target) {}

  @Checks(rule = 21, title = "A queue completes each operation once")
  void completions() {
    TestQueue queue = new TestQueue(this);
    var shallow = EndpointOptions.defaults().withSendQueueDepth(DEPTH).withReceiveQueueDepth(DEPTH);
    Region sources = exposed(OPERATIONS * SLOT);
    Region targets = exposed(OPERATIONS * SLOT);
    List<Expected> expected = new ArrayList<>();
    List<Pair> pairs = new ArrayList<>();
    for (int i = 0; i < OPERATIONS; i++) {
      long length = 1 + random.nextLong(Math.min(SLOT, capabilities.maxMessageLength()));
      Region source = sources.slice(i * SLOT, length);
      Region target = targets.slice(i * SLOT, length);
      if (i < CONNECTIONS) {
        // The first receive of each connection is posted before it connects.
        Pair pair = queue.unconnectedPair(shallow);
        expected.add(new Expected(queue.receive(pair.far(), target), pair.far(), source, target));
        pairs.add(pair.connect());
        queue.send(pair.near(), source);
      } else {
        expected.add(postAny(queue, pairs.get(random.nextInt(CONNECTIONS)), source, target));
      }
    }
    for (Expected each : expected) {
      String what = "operation %d, of %d bytes".formatted(each.token, each.source.length());
      Done done = queue.requireSuccess(each.token, what);
      requireEqual(each.source.length(), done.bytes(), "The reported length of " + what);
      require(each.connection.equals(done.connection()), "Another connection has %s.", what);
      requireSame(each.source, each.target, "The target of " + what);
    }
  }

  private Expected postAny(TestQueue queue, Pair pair, Region source, Region target) {
    int choice = random.nextInt(3);
    Connection near = pair.near();
    if (choice == 0 && grants(Access.REMOTE_READ)) {
      return new Expected(queue.read(near, source.remote(), target), near, source, target);
    } else if (choice == 1 && grants(Access.REMOTE_WRITE)) {
      return new Expected(queue.write(near, source, target.remote()), near, source, target);
    }
    return new Expected(queue.message(pair, source, target), pair.far(), source, target);
  }

  @Checks(rule = 22, title = "Work takes effect in the order posted")
  void order() {
    part(() -> {
      needRights(READ_AND_WRITE);
      TestQueue queue = new TestQueue(this);
      Connection near = queue.pair().near();
      Region shared = exposed(LONG);
      RemoteRegion end = shared.remote().slice(LONG - SHORT, SHORT);
      Region before = buffer(LONG);
      Region update = buffer(SHORT);
      Region after = buffer(SHORT);
      for (int round = 0; round < ROUNDS; round++) {
        MemorySegment old = fill(shared.segment());
        queue.read(near, shared.remote(), before);
        queue.write(near, update, end);
        queue.requireSuccess(queue.read(near, end, after), "a read after a write");
        requireSame(old, before.segment(), "A read that was posted before a write");
        requireSame(update, after, "A read that was posted after a write");
      }
    });
    part(() -> {
      needRights(Access.REMOTE_WRITE);
      TestQueue queue = new TestQueue(this);
      Pair pair = queue.pair();
      Region source = buffer(LONG);
      Region target = exposed(LONG);
      Region note = buffer(SHORT);
      for (int round = 0; round < ROUNDS; round++) {
        // The message lands on the end of what was written, so whichever came later is seen there.
        MemorySegment expected = fill(source.segment());
        expected.asSlice(LONG - SHORT).copyFrom(note.segment());
        long receive = queue.receive(pair.far(), target.slice(LONG - SHORT, SHORT));
        queue.write(pair.near(), source, target.remote());
        long send = queue.send(pair.near(), note);
        queue.requireSuccess(receive, "a receive after a write");
        requireSame(expected, target.segment(), "A write, once the send after it has arrived");
        queue.requireSuccess(send, "a send after a write");
      }
    });
  }

  @Checks(rule = 23, title = "Every read ends")
  void manyReads() {
    needRights(Access.REMOTE_READ);
    TestQueue queue = new TestQueue(this);
    for (int depth : new int[] {1, EndpointOptions.defaults().sendQueueDepth()}) {
      var options = EndpointOptions.defaults().withSendQueueDepth(depth);
      Pair pair = queue.unconnectedPair(options).connect();
      int count = depth == 1 ? ROUNDS : READS;
      Region source = exposed((long) count * Long.BYTES);
      // Each side answers as many reads at once as the other was told that it would.
      for (Connection reader : List.of(pair.near(), pair.far())) {
        Region target = buffer(source.length());
        long last = 0;
        for (long at = 0; at < source.length(); at += Long.BYTES) {
          last = queue.read(reader, range(source, at, Long.BYTES), target.slice(at, Long.BYTES));
        }
        queue.requireSuccess(last, "the last of %d reads, %d at a time".formatted(count, depth));
        requireSame(source, target, "The reads");
      }
    }
  }

  @Checks(rule = 24, title = "A connection fails alone")
  void isolation() {
    TestQueue queue = new TestQueue(this);
    Region message = buffer(SHORT);
    Region scratch = buffer(SHORT);
    Region inbox = buffer(SHORT);
    Pair bystander = queue.pair();
    long waiting = queue.receive(bystander.far(), inbox);
    Pair failing = queue.pair();
    queue.requireFailure(queue.message(failing, message, scratch.slice(0, 1)), "a short receive");
    failing.close();
    // These get the numbers of the closed connections, and leave completions behind them.
    for (int round = 0; round < ROUNDS; round++) {
      Pair next = queue.pair();
      queue.requireSuccess(
          queue.message(next, message, scratch), "a closed connection's successor");
      queue.message(next, message, scratch);
      queue.real.flush();
      next.close();
    }
    queue.send(bystander.near(), message);
    queue.requireSuccess(waiting, "a receive that was posted while other connections failed");
    requireSame(message, inbox, "The bystander's message");
  }

  @Checks(rule = 25, title = "A sleeping poll wakes")
  void wakeUps() {
    TestQueue queue = new TestQueue(this);
    Served served = queue.serve();
    Region source = buffer(SHORT);
    Region target = buffer(SHORT);
    // More than once, since a device signals once for each time that it is armed.
    for (int round = 1; round <= ROUNDS; round++) {
      long receive = queue.receive(served.connection(), target);
      Future<?> send =
          inBackground(() -> {
            pause(15);
            await(served.peer().send(source));
          });
      for (long start = System.nanoTime(); !queue.done.containsKey(receive); ) {
        queue.poll(timeout());
        boolean woke = System.nanoTime() - start < timeout().toNanos();
        require(woke, "Message %d did not wake the poll that waited for it.", round);
      }
      queue.requireSuccess(receive, "the receive that woke a poll");
      await(send, "A send");
    }
    for (int round = 1; round <= ROUNDS; round++) {
      Transfer receive = far().receive(target);
      pause(5);
      near().send(source);
      await(receive.completion().toCompletableFuture(), "The end of a receive that nobody polls");
    }
  }

  @Checks(rule = 29, title = "Shared receives serve every connection")
  void sharedReceives() {
    part(this::eachMessageNamesItsSender);
    part(() -> {
      TestQueue queue = new TestQueue(this, SHARED_RECEIVES);
      Served leaving = queue.serve();
      Served staying = queue.serve();
      Region inbox = buffer(SHORT);
      long receive = queue.sharedReceive(inbox);
      queue.real.flush();
      leaving.connection().close();
      requireArrives(queue, staying, receive, inbox, "after another connection closed");
    });
    part(() -> {
      TestQueue queue = new TestQueue(this, SHARED_RECEIVES);
      queue.serve();
      MemorySegment memory = allocate(SHORT);
      MemorySegment before = copy(memory);
      long cancelled;
      try (Arena brief = Arena.ofShared()) {
        cancelled = queue.sharedReceive(register(view(memory, brief), Access.LOCAL_WRITE));
        queue.real.flush();
      }
      queue.requireFailure(cancelled, "a shared receive whose arena closed");
      Region inbox = buffer(SHORT);
      long receive = queue.sharedReceive(inbox);
      requireArrives(queue, queue.serve(), receive, inbox, "after an arena closed under another");
      requireSame(before, memory, "The memory of a shared receive whose arena closed");
    });
  }

  private void eachMessageNamesItsSender() {
    TestQueue queue = new TestQueue(this, SHARED_RECEIVES);
    Map<Connection, Queue<Region>> sent = new HashMap<>();
    Region messages = buffer(CONNECTIONS * SHARED_RECEIVES * SHORT);
    Region inboxes = buffer(messages.length());
    // All are sent first, and there are more than the queue holds receives.
    for (long at = 0; at < messages.length(); ) {
      Served served = queue.serve();
      for (int i = 0; i < SHARED_RECEIVES; i++, at += SHORT) {
        Region message = messages.slice(at, SHORT - i);
        sent.computeIfAbsent(served.connection(), _ -> new ArrayDeque<>()).add(message);
        served.peer().send(message);
      }
    }
    List<Long> receives = new ArrayList<>();
    for (long at = 0; at < inboxes.length(); at += SHORT) {
      receives.add(queue.sharedReceive(inboxes.slice(at, SHORT)));
    }
    receives.forEach(token -> queue.requireSuccess(token, "a shared receive"));
    String what = "The next message of the connection that a shared receive names";
    queue.done.forEach((token, done) -> {
      Queue<Region> waiting = sent.getOrDefault(done.connection(), new ArrayDeque<>());
      require(!waiting.isEmpty(), "%s does not exist.", what);
      Region inbox = inboxes.slice((long) receives.indexOf(token) * SHORT, done.bytes());
      requireSame(waiting.remove(), inbox, what);
    });
  }

  private void requireArrives(
      TestQueue queue, Served from, long receive, Region inbox, String when) {
    Region message = buffer(SHORT);
    from.peer().send(message);
    queue.requireSuccess(receive, "a shared receive, " + when);
    requireSame(message, inbox, "The message in a shared receive, " + when);
  }

  /** Drivers change their method at powers of two, so each is tried with its two neighbours. */
  @Checks(rule = 39, title = "Work sends what an earlier read has brought")
  void forwarding() {
    needRights(READ_AND_WRITE);
    TestQueue queue = new TestQueue(this);
    Pair pair = queue.pair();
    Region source = exposed(LONG + 1);
    Region buffer = buffer(LONG + 1);
    Region target = exposed(LONG + 1);
    long longest = Math.min(LONG, capabilities.maxMessageLength() - 1);
    for (int power = Long.BYTES; power <= longest; power *= 2) {
      for (long length : new long[] {power - 1, power, power + 1}) {
        Region middle = buffer.slice(0, length);
        for (String how : List.of("write", "send")) {
          MemorySegment expected = fill(source.segment().asSlice(0, length));
          queue.read(pair.near(), source.remote(), middle);
          long last =
              how.equals("write")
                  ? queue.write(pair.near(), middle, target.remote())
                  : queue.message(pair, middle, target.slice(0, length));
          String what = "%s of %d bytes behind a read into its buffer".formatted(how, length);
          queue.requireSuccess(last, "a " + what);
          requireSame(expected, target.segment().asSlice(0, length), "A " + what);
        }
      }
    }
  }
}
