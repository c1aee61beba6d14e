package io.pindown.core.internal.queue;

import static io.pindown.core.internal.queue.Submitter.NO_IMMEDIATE;
import static io.pindown.core.internal.queue.Submitter.WORD;
import static io.pindown.core.internal.queue.Submitter.lengthOf;
import static io.pindown.spi.Work.Opcode.COMPARE_AND_SWAP;
import static io.pindown.spi.Work.Opcode.FETCH_AND_ADD;
import static io.pindown.spi.Work.Opcode.READ;
import static io.pindown.spi.Work.Opcode.RECEIVE;
import static io.pindown.spi.Work.Opcode.SEND;
import static io.pindown.spi.Work.Opcode.WRITE;

import io.pindown.ConnectOptions;
import io.pindown.Disconnect;
import io.pindown.Endpoint;
import io.pindown.EndpointOptions;
import io.pindown.EndpointStats;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.Region;
import io.pindown.RemoteRegion;
import io.pindown.Transfer;
import io.pindown.core.internal.call.Housekeeping;
import io.pindown.core.internal.connect.Waits;
import io.pindown.spi.Sizes;
import io.pindown.spi.Work.Opcode;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint: the one connection of a queue of its own. Its operations start at once, and whoever
 * polls first completes their transfers: a thread that waits for one, or the progress thread.
 */
final class QueueEndpoint extends UserConnection implements Endpoint, Queue.Owner {
  private static final long RETRY_NANOS = 20_000_000;

  private final AtomicInteger sleepers = new AtomicInteger();

  /** Opens when it is known how the connection ended. */
  private final CountDownLatch ended = new CountDownLatch(1);

  QueueEndpoint(Queue queue, int number, EndpointOptions options) {
    super(queue, number, options);
  }

  @Override
  public void connect(InetSocketAddress listener, Duration timeout, ConnectOptions options) {
    handshakes().connect(this, listener, timeout, options);
  }

  @Override
  public void setUpFailed(PindownException why) {
    queue.update(() -> endSetUp(why));
    close();
  }

  @Override
  public Transfer read(RemoteRegion source, Region target) {
    requireRoom(READ, source.length(), target.length());
    return post(READ, target, null, source.length(), source, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer write(Region source, RemoteRegion target) {
    requireRoom(WRITE, source.length(), target.length());
    return post(WRITE, source, null, source.length(), target, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer send(Region source) {
    return post(SEND, source, null, source.length(), null, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer receive(Region target) {
    return post(RECEIVE, target, null, target.length(), null, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer fetchAndAdd(RemoteRegion word, long addend, Region previous) {
    return post(FETCH_AND_ADD, previous, null, WORD, word, addend, 0);
  }

  @Override
  public Transfer compareAndSwap(RemoteRegion word, long expected, long value, Region previous) {
    return post(COMPARE_AND_SWAP, previous, null, WORD, word, value, expected);
  }

  @Override
  public Transfer readScattered(RemoteRegion source, List<? extends Region> targets) {
    requireRoom(READ, source.length(), lengthOf(targets));
    return post(READ, null, targets, source.length(), source, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer writeGathered(List<? extends Region> sources, RemoteRegion target) {
    return writeList(sources, target, NO_IMMEDIATE);
  }

  @Override
  public Transfer writeGathered(List<? extends Region> sources, RemoteRegion target, int data) {
    return writeList(sources, target, data);
  }

  private Transfer writeList(List<? extends Region> sources, RemoteRegion target, long immediate) {
    long length = lengthOf(sources);
    requireRoom(WRITE, length, target.length());
    return post(WRITE, null, sources, length, target, immediate, 0);
  }

  @Override
  public Transfer sendGathered(List<? extends Region> sources) {
    return post(SEND, null, sources, lengthOf(sources), null, NO_IMMEDIATE, 0);
  }

  @Override
  public Transfer sendGathered(List<? extends Region> sources, int data) {
    return post(SEND, null, sources, lengthOf(sources), null, data, 0);
  }

  @Override
  public Transfer receiveScattered(List<? extends Region> targets) {
    return post(RECEIVE, null, targets, lengthOf(targets), null, NO_IMMEDIATE, 0);
  }

  private static void requireRoom(Opcode opcode, long length, long room) {
    if (length > room) {
      throw Refusals.of(
          Reason.OUT_OF_BOUNDS,
          opcode,
          length,
          "the target has only %s. Slice the source, or use a larger target."
              .formatted(Sizes.format(room)));
    }
  }

  private Transfer post(
      Opcode opcode,
      @Nullable Region local,
      @Nullable List<? extends Region> list,
      long length,
      @Nullable RemoteRegion remote,
      long operand,
      long expected) {
    PostedTransfer transfer = new PostedTransfer(this);
    if (!Submitter.submit(
        this, opcode, local, list, 0, length, remote, 0, operand, expected, 0, transfer)) {
      retryUntilRoom(
          opcode,
          length,
          () ->
              Submitter.submit(
                  this, opcode, local, list, 0, length, remote, 0, operand, expected, 0, transfer));
    }
    if (transfer.confined) {
      ConfinedMemory.awaitEnd(transfer);
    }
    return transfer;
  }

  private void retryUntilRoom(Opcode opcode, long length, BooleanSupplier submit) {
    OperationRing ring = opcode == RECEIVE ? receives : sends;
    long deadline = System.nanoTime() + Waits.nanos(options.maxWait());
    try {
      for (poll(); !submit.getAsBoolean(); poll()) {
        PostedTransfer oldest =
            queue.locked(() -> ring.hasRoom() ? null : ring.at(ring.taken).transfer);
        if (oldest != null && !oldest.sleep(deadline - System.nanoTime())) {
          throw Refusals.of(
              Reason.QUEUE_FULL,
              opcode,
              length,
              "%d transfers fill the queue. Await one, or raise EndpointOptions.%sQueueDepth or maxWait. %s"
                  .formatted(
                      ring.depth,
                      opcode == RECEIVE ? "receive" : "send",
                      explainWait(oldest, "The oldest", "is not done")));
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Refusals.of(
          Reason.INTERRUPTED,
          opcode,
          length,
          "the thread was interrupted while it waited for room. Nothing was posted.");
    }
  }

  /**
   * Says that a transfer is not done, and what it is waiting for.
   *
   * @param subject begins the sentence, and {@code state} ends it
   */
  String explainWait(PostedTransfer transfer, String subject, String state) {
    return queue.locked(() -> {
      for (OperationRing ring : List.of(sends, receives)) {
        for (int position = ring.done; position != ring.submitted; position++) {
          if (transfer.equals(ring.at(position).transfer)) {
            return "%s, a %s %s, %s. %s"
                .formatted(
                    subject,
                    ring.at(position).describe(),
                    end.where(),
                    state,
                    ring.explainWait(position));
          }
        }
      }
      return "%s %s %s.".formatted(subject, end.where(), state);
    });
  }

  /** Completes the transfers that the driver has finished. The caller holds no lock. */
  void poll() {
    queue.poll(Integer.MAX_VALUE);
    if (queue.references.hasDeferred()) {
      queue.references.releaseDeferred();
    }
  }

  @Override
  public void collect(int limit) {
    complete(sends);
    complete(receives);
    // During a handshake the cause is left open, since the control socket may yet bring a goodbye.
    if (!routine && (closed || !isSettingUp()) && disconnect() != null) {
      ended.countDown();
    }
    if (queue.hasReady()) {
      var _ = queue.ready.remove();
    }
  }

  private void complete(OperationRing ring) {
    for (Operation operation = ring.peek(); operation != null; operation = ring.peek()) {
      take(ring, operation, Objects.requireNonNull(operation.transfer));
    }
  }

  @Override
  public boolean hasSleepers() {
    return sleepers.get() > 0;
  }

  @Override
  public void completionsArrived() {
    queue.update(() -> collect(Integer.MAX_VALUE));
    // A deregistration on the progress thread would stall every transfer of the device.
    if (queue.references.hasDeferred()) {
      Housekeeping.execute(queue.references::releaseDeferred);
    }
  }

  /** Sleeps until the latch opens, with the queue armed meanwhile. */
  boolean sleep(CountDownLatch latch, long nanos) throws InterruptedException {
    sleepers.incrementAndGet();
    try {
      // The progress thread collects, so that a sleeper never deregisters for another transfer.
      queue.update(queue.progress::arm);
      return latch.getCount() == 0 || latch.await(nanos, TimeUnit.NANOSECONDS);
    } finally {
      sleepers.decrementAndGet();
    }
  }

  /**
   * Runs an action on a virtual thread once a wait has returned true. The thread starts now, since
   * there might be no memory for it later, and nobody to tell.
   */
  static void runAfter(Callable<Boolean> wait, Runnable action) {
    Thread.startVirtualThread(() -> {
      boolean over = false;
      while (!over) {
        try {
          over = wait.call();
        } catch (Exception | OutOfMemoryError _) {
          LockSupport.parkNanos(RETRY_NANOS);
        }
      }
      action.run();
    });
  }

  @Override
  public CompletionStage<Disconnect> closed() {
    queue.update(() -> watched = true);
    poll();
    CompletableFuture<Disconnect> stage = new CompletableFuture<>();
    Runnable complete = () -> stage.complete(disconnection().orElseThrow());
    if (ended.getCount() == 0) {
      complete.run();
    } else {
      runAfter(() -> ended.await(Long.MAX_VALUE, TimeUnit.NANOSECONDS), complete);
    }
    return stage;
  }

  @Override
  public EndpointStats stats() {
    poll();
    return super.stats();
  }

  @Override
  public void closeAfterSends(Duration timeout) {
    Objects.requireNonNull(timeout, "timeout");
    try (this) {
      // The wait is bounded here and not by the queue's timer, so that it can be explained.
      PostedTransfer last =
          queue.locked(() -> {
            PostedTransfer newest = sends.isDone() ? null : sends.at(sends.submitted - 1).transfer;
            startClosing(ChronoUnit.FOREVER.getDuration());
            return newest;
          });
      if (last != null) {
        last.awaitDone(timeout, "The last transfer", "The endpoint was closed all the same.");
      }
    }
    if (queue.locked(sends::dropsWork)) {
      throw new PindownException(
          Reason.CONNECTION_LOST,
          "Not all that was posted has arrived. " + queue.locked(end::explanation));
    }
  }

  @Override
  public void close() {
    queue.close(() -> collect(Integer.MAX_VALUE));
  }

  @Override
  public String toString() {
    return "Endpoint[" + queue.device + (queue.isClosed() ? ", closed]" : "]");
  }
}
