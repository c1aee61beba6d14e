package io.pindown.ffi.internal.verbs.queue;

import io.pindown.Access;
import io.pindown.ffi.internal.generated.verbs.ibv_mr;
import io.pindown.ffi.internal.verbs.call.NativeMemory;
import io.pindown.ffi.internal.verbs.call.Verbs;
import io.pindown.ffi.internal.verbs.device.Provider;
import io.pindown.spi.ErrnoException;
import io.pindown.spi.Work;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * What a send queue needs on iWARP, and not on InfiniBand or RoCE.
 *
 * <ul>
 *   <li>The answer to a read arrives as a write, so its buffer needs the remote-write right. A
 *       buffer without it is registered again for that one read.
 *   <li>A write or a send completes once TCP has it. Between Pindown peers, an empty read behind it
 *       completes in its place.
 *   <li>An {@link IwarpMeeting} takes time, and requests are held until it is over.
 * </ul>
 */
final class IwarpSends {
  /** The registration of one read's buffer. */
  private record Sink(long workId, long mr) {}

  private final VerbsConnection connection;
  private final QueueDomain domain;
  private final SendBatch shared;
  private final Probe emptyRead;
  private final Queue<Sink> sinks = new ArrayDeque<>();
  private @Nullable List<SendBatch> held;
  private boolean confirms;

  /** The id of the newest work, and whether that is a read. */
  private long lastId;

  private boolean lastIsRead;

  /** Whether something has left, and nothing has come back since. */
  private boolean unanswered;

  IwarpSends(VerbsConnection connection, QueueDomain domain, SendBatch shared) {
    this.connection = connection;
    this.domain = domain;
    this.shared = shared;
    emptyRead =
        domain.device().provider() == Provider.SOFT_IWARP ? Probe.SOFT_IWARP : Probe.EMPTY_READ;
  }

  /** Returns the room that so much work needs: a confirmation for each, and the first write. */
  static int requestsFor(int work) {
    return 2 * work + 1;
  }

  static int workFor(int requests) {
    return (requests - 1) / 2;
  }

  Probe probe() {
    return emptyRead;
  }

  /**
   * Holds all requests until {@link #release}, and confirms them. The probe, if any, goes first.
   */
  void hold(@Nullable Probe first, long requestId) {
    confirms = true;
    held = new ArrayList<>();
    if (first != null) {
      SendBatch batch = batchFor(false);
      batch.add(first, requestId);
      batch.unsignalLast(null);
    }
  }

  void release() {
    List<SendBatch> batches = held;
    held = null;
    if (batches != null) {
      batches.forEach(SendBatch::post);
    }
  }

  void post(Work work, long requestId, int maxInline) {
    Opcode opcode = work.opcode();
    SendBatch batch = batchFor(work.buffers() == 0);
    if (opcode == Opcode.PROBE) {
      batch.add(emptyRead, requestId);
    } else if (opcode == Opcode.READ) {
      Probe.Range sink = sinkOf(work);
      batch.add(work, opcode, requestId, maxInline);
      batch.setBufferOfLast(sink);
    } else {
      batch.add(work, opcode, requestId, maxInline);
      if (confirms) {
        batch.unsignalLast(emptyRead);
      }
    }
    lastId = work.id();
    lastIsRead = opcode == Opcode.READ;
    unanswered = true;
  }

  /** Closes the buffers of the reads up to this work, before they are reported. */
  void succeededThrough(long workId) {
    while (!sinks.isEmpty() && (int) (workId - sinks.element().workId()) >= 0) {
      closeOldestSink();
    }
    unanswered &= !(lastIsRead && workId == lastId);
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
    held = null;
    while (!sinks.isEmpty()) {
      closeOldestSink();
    }
  }

  private SendBatch batchFor(boolean empty) {
    List<SendBatch> batches = held;
    if (batches != null && (batches.isEmpty() || batches.getLast().isFull())) {
      batches.add(new SendBatch(domain));
    }
    SendBatch batch = batches == null ? shared : batches.getLast();
    batch.gatherFor(connection, empty);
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
