package io.pindown.testkit.internal;

import static io.pindown.testkit.internal.Probe.SHORT;
import static io.pindown.testkit.internal.Probe.await;
import static io.pindown.testkit.internal.Probe.bytes;
import static io.pindown.testkit.internal.Violation.require;
import static io.pindown.testkit.internal.Violation.requireSame;

import io.pindown.Access;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Promise;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.ffi.internal.os.RawMemory;
import io.pindown.testkit.internal.Probe.Endpoints;
import io.pindown.testkit.internal.QueueProbe.Served;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/**
 * The rules on memory whose arena closes under a transfer. The arena holds only a view, so the
 * memory is still the kit's afterwards, and a late access shows instead of crashing the JVM.
 */
final class LifetimeRules {
  /** Two of these fit the usual memlock limit. */
  private static final int LONG = 2 << 20;

  private static final int ROUNDS = 3;
  private static final int RACES = 6;
  private static final byte BEFORE_CLOSE = 0x11;
  private static final byte AFTER_CLOSE = 0x77;

  private LifetimeRules() {}

  static void lateCopies(Trial trial) {
    trial.onDevice(probe -> {
      Region source = probe.buffer(SHORT);
      QueueProbe queue = new QueueProbe(probe);
      for (int round = 0; round <= RACES; round++) {
        // In the last round the message comes too late, and the receive is sure to be pending.
        boolean inTime = round < RACES;
        Served served = queue.serve();
        closeBeforePolling(
            probe,
            queue,
            "receive",
            target -> {
              long receive =
                  queue.post(token -> served.connection().receive(target, 0, SHORT, token));
              queue.queue.flush();
              if (inTime) {
                served.peer().send(source);
              }
              return receive;
            });
        served.peer().close();
      }
    });
    trial.onDevice(probe -> {
      probe.needRights(Access.REMOTE_READ);
      RemoteRegion source = probe.exposed(SHORT).remote();
      QueueProbe queue = new QueueProbe(probe);
      for (int round = 0; round < RACES; round++) {
        Served served = queue.serve();
        closeBeforePolling(
            probe,
            queue,
            "read",
            target ->
                queue.post(token -> served.connection().read(source, 0, target, 0, SHORT, token)));
        served.peer().close();
      }
    });
  }

  /** Starts an operation, closes its arena at once, and only then polls. */
  private static void closeBeforePolling(
      Probe probe, QueueProbe queue, String what, ToLongFunction<Region> start) {
    MemorySegment memory = probe.allocate(SHORT);
    long token;
    try (Arena brief = Arena.ofShared()) {
      Region target =
          probe.register(RawMemory.view(memory.address(), SHORT, brief), Access.LOCAL_WRITE);
      // The progress thread leaves a queue alone for a moment after a caller has polled it.
      queue.poll(Duration.ZERO);
      token = start.applyAsLong(target);
      queue.queue.flush();
    }
    byte[] nextUse = probe.fill(memory);
    var _ = queue.await(token, "a %s whose arena closed".formatted(what));
    queue.poll(Duration.ofMillis(1));
    requireSame(
        nextUse,
        bytes(memory),
        "The memory of a short %s, after its arena closed and the queue was polled"
            .formatted(what));
  }

  static void transfersUnderWay(Trial trial) {
    for (Access right : List.of(Access.REMOTE_WRITE, Access.REMOTE_READ)) {
      trial.onDevice(probe -> {
        probe.needRights(right);
        if (right.equals(Access.REMOTE_READ)
            && probe.capabilities.lacks().contains(Promise.CLOSE_STOPS_READS)) {
          trial.shortfall("a read that has begun goes on after its region has closed");
          return;
        }
        Endpoints bystander = probe.link();
        long length = Math.min(LONG, probe.capabilities.maxRegionLength());
        MemorySegment memory = probe.allocate(length);
        Region peers = probe.buffer(length);
        for (int round = 0; round < ROUNDS; round++) {
          memory.fill(BEFORE_CLOSE);
          peers.segment().fill(BEFORE_CLOSE);
          closeUnderPeer(probe, right, memory, peers, trial.random().nextDouble());
          if (right.equals(Access.REMOTE_WRITE)) {
            requireOnly(AFTER_CLOSE, memory, "A peer's write landed after the arena had closed");
          } else {
            requireOnly(
                BEFORE_CLOSE,
                peers.segment(),
                "A peer read what was stored after the arena had closed");
          }
          probe.requireDelivers(
              bystander.near(),
              bystander.far(),
              "A message on another connection, after the arena closed,");
        }
      });
    }
  }

  /**
   * Has a peer transfer again and again, closes the arena, overwrites the memory, and waits for the
   * peer to fail.
   *
   * @param progress how far into a transfer to close, from 0 to 1
   */
  private static void closeUnderPeer(
      Probe probe, Access right, MemorySegment memory, Region peers, double progress) {
    try (Endpoints link = probe.connect(probe.domain)) {
      AtomicBoolean closed = new AtomicBoolean();
      Future<Reason> peer;
      try (Arena brief = Arena.ofShared()) {
        MemorySegment view = RawMemory.view(memory.address(), memory.byteSize(), brief);
        RemoteRegion remote = probe.register(view, right).remote();
        Supplier<Transfer> transfer =
            () ->
                right.equals(Access.REMOTE_WRITE)
                    ? link.near().write(peers, remote)
                    : link.near().read(remote, peers);
        long start = System.nanoTime();
        await(transfer.get());
        long nanos = System.nanoTime() - start;
        CompletableFuture<Boolean> started = new CompletableFuture<>();
        peer =
            Probe.inBackground(() -> {
              started.complete(true);
              return repeatUntilFailure(transfer, closed);
            });
        await(started, "The peer's start");
        LockSupport.parkNanos((long) (progress * nanos));
      } finally {
        closed.set(true);
      }
      memory.fill(AFTER_CLOSE);
      Reason reason = await(peer, "The end of a peer's transfers");
      require(
          reason == Reason.ACCESS_DENIED || reason == Reason.CONNECTION_LOST,
          "A transfer whose memory was revoked must fail with ACCESS_DENIED or CONNECTION_LOST, not %s.",
          reason);
    }
  }

  private static Reason repeatUntilFailure(Supplier<Transfer> transfer, AtomicBoolean closed) {
    try {
      boolean last;
      do {
        last = closed.get();
        await(transfer.get());
      } while (!last);
    } catch (PindownException e) {
      return e.reason();
    }
    throw new Violation("A transfer that began after the arena had closed succeeded.");
  }

  private static void requireOnly(byte value, MemorySegment memory, String what) {
    byte[] expected = new byte[(int) memory.byteSize()];
    Arrays.fill(expected, value);
    requireSame(expected, bytes(memory), what);
  }
}
