package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.SHORT;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Connection;
import io.pindown.EndpointOptions;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testkit.internal.QueueProbe.Done;
import io.pindown.testkit.internal.QueueProbe.Pair;
import io.pindown.testkit.internal.QueueProbe.Served;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.function.LongPredicate;

/** The rules on work queues. */
final class QueueRules {
  private static final int CONNECTIONS = 3;
  private static final int DEPTH = 8;
  private static final int OPERATIONS = 120;

  /** Lengths up to this lie on both sides of what adapters send inline. */
  private static final int SLOT = 512;

  /** Long enough for later work to overtake it, if the device lets it. */
  private static final int LONG = 256 * 1024;

  private static final int READS = 200;
  private static final int ROUNDS = 3;

  /** An operation whose completion should mean that one range of bytes equals another. */
  private record Expected(long token, Connection connection, Region source, Region target) {}

  private QueueRules() {}

  static void completions(Trial trial) {
    trial.onDevice(probe -> {
      QueueProbe queue = new QueueProbe(probe);
      EndpointOptions shallow =
          EndpointOptions.defaults().withSendQueueDepth(DEPTH).withReceiveQueueDepth(DEPTH);
      Region sources = probe.exposed((OPERATIONS + CONNECTIONS) * SLOT);
      Region targets = probe.exposed(sources.length());
      List<Expected> expected = new ArrayList<>();
      List<Pair> pairs = new ArrayList<>();
      int longest = (int) Math.min(SLOT, probe.capabilities.maxMessageLength());
      for (int i = 0; i < OPERATIONS + CONNECTIONS; i++) {
        int length = trial.random().nextInt(1, longest + 1);
        Region source = sources.slice((long) i * SLOT, length);
        Region target = targets.slice((long) i * SLOT, length);
        if (i < CONNECTIONS) {
          // The first receive of each connection is posted before it connects.
          Pair pair = queue.unconnectedPair(shallow);
          long receive = queue.post(token -> pair.far().receive(target, 0, length, token));
          pairs.add(QueueProbe.connect(pair));
          queue.post(token -> pair.near().send(source, 0, length, token));
          expected.add(new Expected(receive, pair.far(), source, target));
        } else {
          Pair pair = pairs.get(trial.random().nextInt(CONNECTIONS));
          expected.add(postAny(queue, pair, source, target, trial.random()));
        }
      }
      for (Expected each : expected) {
        String what = "operation %d, of %d bytes".formatted(each.token, each.source.length());
        Done done = queue.requireSuccess(each.token, what);
        require(
            done.bytes() == each.source.length(),
            "%d bytes are reported for %s.",
            done.bytes(),
            what);
        require(
            done.connection().orElseThrow().equals(each.connection),
            "Another connection is named for %s.",
            what);
        requireSame(
            bytes(each.source.segment()), bytes(each.target.segment()), "The target of " + what);
      }
    });
  }

  private static Expected postAny(
      QueueProbe queue, Pair pair, Region source, Region target, Random random) {
    long length = source.length();
    Connection near = pair.near();
    int choice = random.nextInt(3);
    LongPredicate operation;
    if (choice == 0 && source.access().includes(Access.REMOTE_READ)) {
      operation = token -> near.read(source.remote(), 0, target, 0, length, token);
    } else if (choice == 1 && target.access().includes(Access.REMOTE_WRITE)) {
      operation = token -> near.write(source, 0, target.remote(), 0, length, token);
    } else {
      long receive = queue.post(token -> pair.far().receive(target, 0, length, token));
      queue.post(token -> near.send(source, 0, length, token));
      return new Expected(receive, pair.far(), source, target);
    }
    return new Expected(queue.post(operation), near, source, target);
  }

  static void order(Trial trial) {
    trial.onDevice(probe -> {
      probe.needRights(Access.REMOTE_READ.and(Access.REMOTE_WRITE));
      QueueProbe queue = new QueueProbe(probe);
      Connection near = queue.pair().near();
      Region shared = probe.exposed(LONG);
      RemoteRegion remote = shared.remote();
      Region before = probe.buffer(LONG);
      Region update = probe.buffer(SHORT);
      Region after = probe.buffer(SHORT);
      for (int round = 0; round < ROUNDS; round++) {
        byte[] old = probe.fill(shared.segment());
        queue.post(token -> near.read(remote, 0, before, 0, LONG, token));
        queue.post(token -> near.write(update, 0, remote, LONG - SHORT, SHORT, token));
        long last = queue.post(token -> near.read(remote, LONG - SHORT, after, 0, SHORT, token));
        queue.requireSuccess(last, "a read after a write");
        requireSame(old, bytes(before.segment()), "A read that was posted before a write");
        requireSame(
            bytes(update.segment()),
            bytes(after.segment()),
            "A read that was posted after a write");
      }
    });
    trial.onDevice(probe -> {
      probe.needRights(Access.REMOTE_WRITE);
      QueueProbe queue = new QueueProbe(probe);
      Pair pair = queue.pair();
      Region source = probe.buffer(LONG);
      Region target = probe.exposed(LONG);
      Region note = probe.buffer(SHORT);
      for (int round = 0; round < ROUNDS; round++) {
        // The message lands on the end of what was written, so whichever came later is seen there.
        byte[] expected = probe.fill(source.segment());
        System.arraycopy(bytes(note.segment()), 0, expected, LONG - SHORT, SHORT);
        long receive = queue.post(token -> pair.far().receive(target, LONG - SHORT, SHORT, token));
        queue.post(token -> pair.near().write(source, 0, target.remote(), 0, LONG, token));
        long send = queue.post(token -> pair.near().send(note, 0, SHORT, token));
        queue.requireSuccess(receive, "a receive after a write");
        requireSame(
            expected, bytes(target.segment()), "A write, once the send after it has arrived");
        queue.requireSuccess(send, "a send after a write");
      }
    });
  }

  /** Drivers change their method at powers of two, so each is tried with its two neighbours. */
  static void forwarding(Trial trial) {
    trial.onDevice(probe -> {
      probe.needRights(Access.REMOTE_READ.and(Access.REMOTE_WRITE));
      QueueProbe queue = new QueueProbe(probe);
      Pair pair = queue.pair();
      Region source = probe.exposed(LONG + 1);
      Region middle = probe.buffer(LONG + 1);
      Region target = probe.exposed(LONG + 1);
      long longest = Math.min(LONG, probe.capabilities.maxMessageLength() - 1);
      for (int power = Long.BYTES; power <= longest; power *= 2) {
        for (long length : new long[] {power - 1, power, power + 1}) {
          for (String how : List.of("write", "send")) {
            byte[] expected = probe.fill(source.segment().asSlice(0, length));
            queue.post(token -> pair.near().read(source.remote(), 0, middle, 0, length, token));
            long last;
            if (how.equals("write")) {
              last =
                  queue.post(
                      token -> pair.near().write(middle, 0, target.remote(), 0, length, token));
            } else {
              last = queue.post(token -> pair.far().receive(target, 0, length, token));
              queue.post(token -> pair.near().send(middle, 0, length, token));
            }
            String what = "%s of %d bytes behind a read into its buffer".formatted(how, length);
            queue.requireSuccess(last, "a " + what);
            requireSame(expected, bytes(target.segment().asSlice(0, length)), "A " + what);
          }
        }
      }
    });
  }

  static void manyReads(Trial trial) {
    trial.onDevice(probe -> {
      probe.needRights(Access.REMOTE_READ);
      QueueProbe queue = new QueueProbe(probe);
      Region source = probe.exposed(READS * Long.BYTES);
      RemoteRegion remote = source.remote();
      for (int depth : new int[] {1, EndpointOptions.defaults().sendQueueDepth()}) {
        EndpointOptions options = EndpointOptions.defaults().withSendQueueDepth(depth);
        Pair pair = QueueProbe.connect(queue.unconnectedPair(options));
        // Each side answers as many reads at once as the other was told that it would.
        for (Connection reader : List.of(pair.near(), pair.far())) {
          Region target = probe.buffer(source.length());
          int count = depth == 1 ? ROUNDS : READS;
          long last = 0;
          for (int i = 0; i < count; i++) {
            long at = (long) i * Long.BYTES;
            last = queue.post(token -> reader.read(remote, at, target, at, Long.BYTES, token));
          }
          queue.requireSuccess(last, "the last of %d reads, %d at a time".formatted(count, depth));
          long length = (long) count * Long.BYTES;
          requireSame(
              bytes(source.segment().asSlice(0, length)),
              bytes(target.segment().asSlice(0, length)),
              "The reads");
        }
      }
    });
  }

  static void isolation(Trial trial) {
    trial.onDevice(probe -> {
      QueueProbe queue = new QueueProbe(probe);
      Region buffer = probe.buffer(2 * SHORT);
      Region inbox = probe.buffer(SHORT);
      Pair bystander = queue.pair();
      long waiting = queue.post(token -> bystander.far().receive(inbox, 0, SHORT, token));

      Pair failing = queue.pair();
      long tooShort = queue.post(token -> failing.far().receive(buffer, 0, 1, token));
      queue.post(token -> failing.near().send(buffer, SHORT, SHORT, token));
      require(
          queue.await(tooShort, "too short a receive").failure().isPresent(),
          "Too short a receive succeeded.");
      failing.near().close();
      failing.far().close();

      // These get the numbers of the closed connections, and leave completions behind them.
      for (int round = 0; round < ROUNDS; round++) {
        Pair next = queue.pair();
        long receive = queue.post(token -> next.far().receive(buffer, 0, SHORT, token));
        queue.post(token -> next.near().send(buffer, SHORT, SHORT, token));
        queue.requireSuccess(
            receive, "a receive on a connection that was made after another closed");
        queue.post(token -> next.far().receive(buffer, 0, SHORT, token));
        queue.post(token -> next.near().send(buffer, SHORT, SHORT, token));
        queue.queue.flush();
        next.near().close();
        next.far().close();
      }
      queue.post(token -> bystander.near().send(buffer, SHORT, SHORT, token));
      queue.requireSuccess(waiting, "a receive that was posted while other connections failed");
      requireSame(
          bytes(buffer.segment().asSlice(SHORT)),
          bytes(inbox.segment()),
          "The bystander's message");
    });
  }

  static void wakeUps(Trial trial) {
    trial.onDevice(probe -> {
      QueueProbe queue = new QueueProbe(probe);
      Served served = queue.serve();
      Region source = probe.buffer(SHORT);
      Region target = probe.buffer(SHORT);
      // More than once, since a device signals once for each time that it is armed.
      for (int round = 1; round <= ROUNDS; round++) {
        long receive = queue.post(token -> served.connection().receive(target, 0, SHORT, token));
        Future<Transfer> send =
            Probe.inBackground(() -> {
              Probe.pause(15);
              return served.peer().send(source);
            });
        long start = System.nanoTime();
        while (!queue.completed().contains(receive)) {
          queue.poll(Probe.timeout());
          require(
              System.nanoTime() - start < Probe.timeout().toNanos(),
              "Message %d did not wake the poll that waited for it.",
              round);
        }
        queue.requireSuccess(receive, "the receive that woke a poll");
        Probe.await(Probe.await(send, "A send"));
      }
    });
    trial.onDevice(probe -> {
      Probe.Endpoints link = probe.link();
      Region source = probe.buffer(SHORT);
      Region target = probe.buffer(SHORT);
      for (int round = 1; round <= ROUNDS; round++) {
        Transfer receive = link.far().receive(target);
        Probe.pause(5);
        link.near().send(source);
        Probe.await(
            receive.completion().toCompletableFuture(),
            "The end of a receive that nobody polls for");
      }
    });
  }
}
