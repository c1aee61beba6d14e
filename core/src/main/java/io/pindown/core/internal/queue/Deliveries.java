package io.pindown.core.internal.queue;

import io.pindown.Disconnect;
import io.pindown.PindownException;
import io.pindown.spi.Work;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Ends the transfers of one endpoint as its engine finishes them, and lets threads wait for that.
 */
final class Deliveries implements QueueOwner {
  private static final long NAP_NANOS = 100_000;

  /** A wait that can be interrupted, and returns whether what it waited for has come. */
  interface Wait {
    boolean run() throws InterruptedException;
  }

  final Submitter submitter;
  final Link link;

  private final QueueEngine engine;
  private final ManagedConnection connection;
  private final RegionHolds holds;
  private final AtomicInteger sleepers = new AtomicInteger();
  private final CountDownLatch ended = new CountDownLatch(1);

  /** The transfers that have ended and have regions left to release. */
  private final AtomicInteger releasing = new AtomicInteger();

  /**
   * Opened when an operation is taken, for the threads that wait for room. The engine's lock guards
   * it.
   */
  private @Nullable CountDownLatch room;

  Deliveries(QueueEngine engine, ManagedConnection connection, QueueDomain domain, Runnable close) {
    this.engine = engine;
    this.connection = connection;
    submitter = new Submitter(engine, this, domain.registrations(), true);
    holds = submitter.holds();
    link =
        new Link(domain.handshakes(), engine, this, connection) {
          @Override
          public void setUpFailed(PindownException why) {
            close.run();
          }
        };
  }

  String where() {
    return connection.where();
  }

  @Override
  public boolean needsSignal() {
    return sleepers.get() > 0;
  }

  @Override
  public void completionsArrived() {
    engine.lock();
    deliverAndUnlock(ProgressThread.isCurrent());
  }

  /** Polls the driver for a caller. */
  void poll() {
    engine.lock();
    engine.advanceForCaller();
    deliverAndUnlock(false);
  }

  /**
   * Delivers what a post has finished on the spot: work on a simulator, or on a broken connection.
   */
  void afterPost() {
    if (engine.isInProcess() || engine.hasReady()) {
      engine.lock();
      engine.advance();
      try {
        deliverAndUnlock(false);
      } catch (OutOfMemoryError _) {
        // The work is posted, so its caller must get the transfer. The progress thread delivers it.
      }
    }
  }

  private void deliverAndUnlock(boolean onProgressThread) {
    PostedTransfer first = null;
    try {
      PostedTransfer last = null;
      for (Operation operation = connection.peek();
          operation != null;
          operation = connection.peek()) {
        PostedTransfer transfer = end(operation);
        if (last == null) {
          first = transfer;
        } else {
          last.next = transfer;
        }
        last = transfer;
      }
      if (connection.hasEnded() && link.settleEnd()) {
        ended.countDown();
      }
      if (engine.peekReady() != null) {
        engine.removeReady(connection);
      }
    } catch (Throwable e) {
      // Somebody may be asleep until the rest is delivered.
      if (!onProgressThread) {
        engine.requestVisit();
      }
      throw e;
    } finally {
      if (room != null && (first != null || connection.hasEnded())) {
        room.countDown();
        room = null;
      }
      engine.unlock();
      finish(first, onProgressThread);
    }
  }

  private PostedTransfer end(Operation operation) {
    PostedTransfer transfer = (PostedTransfer) Objects.requireNonNull(operation.attachment);
    transfer.end(
        operation, operation.failed() ? holds.failureOf(connection, operation) : null, holds);
    operation.attachment = null;
    connection.take(operation);
    return transfer;
  }

  private static void finish(@Nullable PostedTransfer first, boolean onProgressThread) {
    for (PostedTransfer transfer = first; transfer != null; ) {
      PostedTransfer next = transfer.next;
      transfer.next = null;
      if (!onProgressThread || !transfer.mayDeregister() || !finishElsewhere(transfer)) {
        transfer.finish();
      }
      transfer = next;
    }
  }

  /** A deregistration on the progress thread would stall every transfer of the device. */
  private static boolean finishElsewhere(PostedTransfer transfer) {
    try {
      Thread.startVirtualThread(transfer::finish);
      return true;
    } catch (OutOfMemoryError _) {
      return false;
    }
  }

  void releaseDue() {
    releasing.incrementAndGet();
  }

  void released() {
    releasing.decrementAndGet();
  }

  /** Waits until other threads have released the regions of the transfers that they ended. */
  void awaitReleases() {
    while (releasing.get() > 0) {
      LockSupport.parkNanos(NAP_NANOS);
    }
  }

  /** Sleeps until the latch opens, with the progress thread told of each completion meanwhile. */
  boolean sleep(CountDownLatch latch, long nanos) throws InterruptedException {
    sleepers.incrementAndGet();
    try {
      engine.lock();
      engine.requestSignal();
      deliverAndUnlock(false);
      return latch.getCount() == 0 || latch.await(nanos, TimeUnit.NANOSECONDS);
    } finally {
      sleepers.decrementAndGet();
    }
  }

  /** Sleeps until an operation of this kind may have room, or the time is up. */
  void awaitRoom(Work.Opcode opcode, long nanos) throws InterruptedException {
    CountDownLatch latch;
    engine.lock();
    try {
      if (connection.hasRoom(opcode)) {
        return;
      }
      if (room == null) {
        room = new CountDownLatch(1);
      }
      latch = room;
    } finally {
      engine.unlock();
    }
    var _ = sleep(latch, nanos);
  }

  /** Returns a stage that completes with how the connection ended. */
  CompletionStage<Disconnect> whenEnded() {
    engine.lock();
    connection.watch();
    engine.advance();
    deliverAndUnlock(false);
    CompletableFuture<Disconnect> stage = new CompletableFuture<>();
    Runnable complete = () -> stage.complete(link.disconnection().orElseThrow());
    if (ended.getCount() == 0) {
      complete.run();
    } else {
      Thread.startVirtualThread(() -> {
        untilTrue(() -> ended.await(Long.MAX_VALUE, TimeUnit.NANOSECONDS));
        complete.run();
      });
    }
    return stage;
  }

  /**
   * Repeats a wait on a thread of ours, which no interrupt and no passing lack of memory may end.
   */
  static void untilTrue(Wait wait) {
    boolean done = false;
    while (!done) {
      try {
        done = wait.run();
      } catch (InterruptedException | OutOfMemoryError _) {
        LockSupport.parkNanos(NAP_NANOS);
      }
    }
  }
}
