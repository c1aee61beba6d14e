package io.pindown.testkit.runner;

import static io.pindown.testkit.runner.Violation.requireRefusal;
import static io.pindown.testkit.runner.Violation.requireSame;

import io.pindown.Access;
import io.pindown.Endpoint;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.testkit.runner.TestQueue.Served;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.ToLongBiFunction;

/** The rules on memory whose arena closes under a transfer, or right after one. */
final class LifetimeRules extends Trial {
  /** Two of these fit the usual memlock limit. */
  private static final int LONG = 2 << 20;

  private static final int ROUNDS = 3;
  private static final int RACES = 6;

  @Checks(rule = 32, title = "No late copy reaches a closed arena")
  void lateCopies() {
    part(() -> {
      Region source = buffer(SHORT);
      TestQueue queue = new TestQueue(this);
      for (int round = 0; round < RACES; round++) {
        closeBeforePolling(queue, "receive", (on, to) -> race(queue, on, source, to));
      }
      // With no message, the receive is sure to be pending.
      closeBeforePolling(queue, "receive", (on, to) -> queue.receive(on.connection(), to));
    });
    part(() -> {
      needRights(Access.REMOTE_READ);
      RemoteRegion source = exposed(SHORT).remote();
      TestQueue queue = new TestQueue(this);
      for (int round = 0; round < RACES; round++) {
        closeBeforePolling(queue, "read", (on, to) -> queue.read(on.connection(), source, to));
      }
    });
  }

  private static long race(TestQueue queue, Served served, Region source, Region target) {
    long receive = queue.receive(served.connection(), target);
    queue.real.flush();
    served.peer().send(source);
    return receive;
  }

  /** Starts an operation on a new connection, closes its arena at once, and only then polls. */
  private void closeBeforePolling(
      TestQueue queue, String kind, ToLongBiFunction<Served, Region> start) {
    Served served = queue.serve();
    MemorySegment memory = allocate(SHORT);
    long token;
    try (Arena brief = Arena.ofShared()) {
      Region target = register(view(memory, brief), Access.LOCAL_WRITE);
      // The progress thread leaves a queue alone for a moment after a caller has polled it.
      queue.poll(Duration.ZERO);
      token = start.applyAsLong(served, target);
      queue.real.flush();
    }
    MemorySegment nextUse = fill(memory);
    String what = "a short %s, after its arena closed and the queue was polled".formatted(kind);
    queue.await(token, what);
    queue.poll(Duration.ofMillis(1));
    requireSame(nextUse, memory, "The memory of " + what);
    served.peer().close();
  }

  @Checks(rule = 33, title = "Closing an arena stops the transfers of peers")
  void transfersUnderWay() {
    part(() -> closeUnderPeers(Access.REMOTE_WRITE));
    part(() -> closeUnderPeers(Access.REMOTE_READ));
  }

  private void closeUnderPeers(Access right) {
    needRights(right);
    boolean writes = right.equals(Access.REMOTE_WRITE);
    if (!writes && capabilities.lacks().contains(Promise.CLOSE_STOPS_READS)) {
      note(Note.Kind.SHORTFALL, "a read that has begun goes on after its region has closed");
      return;
    }
    Link bystander = link();
    MemorySegment memory = allocate(Math.min(LONG, capabilities.maxRegionLength()));
    Region peers = buffer(memory.byteSize());
    MemorySegment before = copy(peers.segment());
    MemorySegment after = fill(memory);
    for (int round = 0; round < ROUNDS; round++) {
      memory.copyFrom(before);
      try (Link link = connect()) {
        Endpoint end = link.near();
        Future<?> peer =
            closeUnder(memory, right, to -> writes ? end.write(peers, to) : end.read(to, peers));
        memory.copyFrom(after);
        await(peer, "The end of a peer's transfers");
      }
      requireSame(after, memory, "A peer's write landed after the arena had closed");
      requireSame(before, peers.segment(), "A peer read what was stored after the close");
      requireDelivers(bystander.near(), bystander.far(), "A later message on another connection");
    }
  }

  /** Closes the memory's arena in the midst of a transfer that a peer repeats until it fails. */
  private Future<?> closeUnder(
      MemorySegment memory, Access right, Function<RemoteRegion, Transfer> post) {
    AtomicBoolean closed = new AtomicBoolean();
    CompletableFuture<Boolean> started = new CompletableFuture<>();
    try (Arena brief = Arena.ofShared()) {
      RemoteRegion key = register(view(memory, brief), right).remote();
      long start = System.nanoTime();
      await(post.apply(key));
      long nanos = System.nanoTime() - start;
      Runnable repeat =
          () -> {
            started.complete(true);
            while (!closed.get()) {
              await(post.apply(key));
            }
            await(post.apply(key));
          };
      Reason[] revoked = {Reason.ACCESS_DENIED, Reason.CONNECTION_LOST};
      Future<?> peer =
          inBackground(() -> requireRefusal("A transfer after the close", repeat, revoked));
      await(started, "The peer's start");
      LockSupport.parkNanos((long) (random.nextDouble() * nanos));
      return peer;
    } finally {
      closed.set(true);
    }
  }

  /** Nothing can stop a transfer on a confined arena, so its post waits for the completion. */
  @Checks(rule = 44, title = "No byte moves after its completion")
  void confinedArenas() {
    part(() -> postConfined(Access.REMOTE_READ));
    part(() -> postConfined(Access.REMOTE_WRITE));
  }

  private void postConfined(Access right) {
    needRights(right);
    boolean writes = right.equals(Access.REMOTE_WRITE);
    String what = (writes ? "A write from" : "A read into") + " a confined arena";
    Region far = exposed(LONG / 8);
    MemorySegment memory = allocate(far.length());
    MemorySegment moved = copy(writes ? memory : far.segment());
    try (Arena brief = Arena.ofConfined()) {
      Region local = register(view(memory, brief), Access.LOCAL_WRITE);
      var _ = writes ? near().write(local, far.remote()) : near().read(far.remote(), local);
    }
    requireSame(moved, memory, what + ", when its post returned");
    MemorySegment nextUse = fill(memory);
    // Work keeps its order, so whatever the device had left to do is over after this.
    requireDelivers(near(), far(), "A later message");
    requireSame(moved, far.segment(), what + ", after that closed: the peer's memory");
    requireSame(nextUse, memory, what + ", after that closed: its memory");
  }
}
