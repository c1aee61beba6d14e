package io.pindown.ffi.internal.verbs.queue;

import io.pindown.Access;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What a send queue needs on iWARP, and not on InfiniBand or RoCE.
 *
 * <p>The answer to a read arrives as a write, so its buffer needs the remote-write right. A buffer
 * without it is registered again for that one read.
 *
 * <p>A write or a send completes once TCP has it, and a send that finds no receive ends the
 * connection. Between Pindown peers, one read of the peer's {@link Mailbox} mends both. It follows
 * each chain and completes in its place, and it tells how many receives the peer has posted. A send
 * beyond that count is held, with all that follows it, and the count is read again.
 */
final class IwarpSends {
  /** The pause between two reads that find no new receive. InfiniBand's is about as long. */
  private static final Executor LATER =
      CompletableFuture.delayedExecutor(1, TimeUnit.MILLISECONDS, Runnable::run);

  /** The registration of one read's buffer. */
  private record Sink(long workId, long mr) {}

  /** Requests that may leave once the peer has posted so many receives. */
  private record Held(SendBatch batch, int receivesNeeded) {}

  /** What there is only between Pindown peers. */
  private record Mailboxes(Mailbox own, Probe ask) {}

  private final VerbsConnection connection;
  private final QueueDomain domain;
  private final SendBatch shared;
  private final Queue<Sink> sinks = new ArrayDeque<>();
  private final Deque<Held> held = new ArrayDeque<>();
  private @Nullable Mailboxes mailboxes;

  /** Whether an {@link IwarpMeeting} is under way, during which everything is held. */
  private boolean meeting;

  // These count from the start, and wrap around.
  private int receives;
  private int sends;
  private int peersReceives;

  /** Whether a read of the count is under way for the held requests, or is due after a pause. */
  private boolean asking;

  /** The id of the newest work if that is a read, or else -1. */
  private long lastRead = -1;

  /** Whether something has left, and nothing has come back since. */
  private boolean unanswered;

  IwarpSends(VerbsConnection connection, QueueDomain domain, SendBatch shared) {
    this.connection = connection;
    this.domain = domain;
    this.shared = shared;
  }

  /** Returns the room for so much work: a read behind each, the knock, and one read that asks. */
  static int requestsFor(int work) {
    return 2 * work + 2;
  }

  static int workFor(int requests) {
    return (requests - 2) / 2;
  }

  /** Holds all requests until {@link #resume}, and returns the probe for this peer. */
  Probe meet(Mailbox own, Probe.Range peers, boolean knocks) {
    Probe ask = own.askForReceives(peers);
    mailboxes = new Mailboxes(own, ask);
    own.showReceives(receives);
    meeting = true;
    if (knocks) {
      SendBatch batch = batchFor(0);
      batch.add(own.knockAt(peers), RequestId.of(connection.slot, 0) | RequestId.OWN);
      batch.unsignalLast(null);
    }
    return ask;
  }

  void receivePosted() {
    receives++;
    if (mailboxes != null) {
      mailboxes.own().showReceives(receives);
    }
  }

  void post(Work work, long requestId, int maxInline) {
    Opcode opcode = work.opcode();
    Probe ask = mailboxes == null ? null : mailboxes.ask();
    int needed = opcode == Opcode.SEND && ask != null ? sends + 1 : sends;
    SendBatch batch = batchFor(needed);
    if (opcode == Opcode.PROBE) {
      batch.add(Objects.requireNonNull(ask), requestId | RequestId.PROBE);
    } else if (opcode == Opcode.READ) {
      Probe.Range sink = sinkOf(work);
      batch.add(work, opcode, requestId, maxInline);
      batch.setBufferOfLast(sink);
    } else {
      batch.add(work, opcode, requestId, maxInline);
      if (ask != null) {
        batch.unsignalLast(ask);
      }
    }
    sends = needed;
    lastRead = opcode == Opcode.READ ? work.id() : -1;
    unanswered = true;
    askIfHeld();
  }

  /** Goes on after a meeting or a pause. */
  void resume() {
    meeting = false;
    asking = false;
    var _ = release();
    askIfHeld();
  }

  /** Takes the completion of a read that {@link #askIfHeld} has posted. */
  void answered() {
    if (release() || held.isEmpty()) {
      resume();
    } else {
      LATER.execute(connection::resumeLater);
    }
  }

  /** Closes the buffers of the reads up to this work, before they are reported. */
  void succeededThrough(long workId) {
    while (!sinks.isEmpty() && (int) (workId - sinks.element().workId()) >= 0) {
      closeOldestSink();
    }
    unanswered &= workId != lastRead;
    var _ = release();
  }

  void received() {
    unanswered = false;
  }

  /** Returns whether the end of the connection may be the peer's refusal of something. */
  boolean isUnanswered() {
    return unanswered;
  }

  /** Call it once the queue pair has stopped. */
  void close() {
    held.clear();
    while (!sinks.isEmpty()) {
      closeOldestSink();
    }
  }

  /** Posts what the peer now has receives for, and returns whether there was any. */
  private boolean release() {
    peersReceives = mailboxes == null ? 0 : mailboxes.own().peersReceives(peersReceives);
    int before = held.size();
    while (!held.isEmpty() && held.element().receivesNeeded() - peersReceives <= 0) {
      // It may hold earlier requests of this connection.
      shared.post();
      held.remove().batch().post();
    }
    return held.size() < before;
  }

  private void askIfHeld() {
    if (!held.isEmpty() && !meeting && !asking && mailboxes != null) {
      asking = true;
      // What is in the chain must not wait for this read, whose completion reports no work.
      shared.post();
      shared.gatherFor(connection, false);
      shared.add(mailboxes.ask(), RequestId.of(connection.slot, 0) | RequestId.OWN);
      shared.post();
    }
  }

  private SendBatch batchFor(int receivesNeeded) {
    SendBatch batch = shared;
    if (meeting || !held.isEmpty() || receivesNeeded - peersReceives > 0) {
      Held last = held.peekLast();
      if (last == null || last.batch().isFull() || last.receivesNeeded() != receivesNeeded) {
        held.add(new Held(new SendBatch(domain), receivesNeeded));
      }
      batch = held.getLast().batch();
    }
    batch.gatherFor(connection, false);
    return batch;
  }

  private Probe.Range sinkOf(Work read) {
    int length = (int) read.length();
    OptionalLong virtual = domain.restrictions().closedSink(read.key(0), read.address(0));
    if (virtual.isEmpty()) {
      return new Probe.Range(read.address(0), length, (int) read.key(0));
    }
    long address = virtual.getAsLong();
    try {
      long mr = Verbs.regMr(domain.pd(), address, length, address, Access.REMOTE_WRITE.bits());
      sinks.add(new Sink(read.id(), mr));
      return new Probe.Range(address, length, NativeMemory.getInt(mr, ibv_mr.lkey$offset()));
    } catch (ErrnoException e) {
      throw domain.device().queueFailure("a key for the buffer of a read", e);
    }
  }

  private void closeOldestSink() {
    int result = Verbs.deregMr(sinks.remove().mr());
    domain.device().checkDestroyed("close the buffer of a read", "ibv_dereg_mr", result, "");
  }
}
