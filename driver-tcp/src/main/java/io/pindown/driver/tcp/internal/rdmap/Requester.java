package io.pindown.driver.tcp.internal.rdmap;

import static io.pindown.driver.tcp.internal.rdmap.Violation.require;

import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.spi.CompletionSink;
import io.pindown.spi.Work.Opcode;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** Sends our reads, writes, sends and atomic operations, and finds out when each is done. */
final class Requester {
  /** How many of the peer's receives we need, ever, up to the last work that needs a credit. */
  long wanted;

  /** How many of our messages are sure to find a receive, ever. */
  long credits;

  /** How many of our messages that take a receive have begun to leave, ever. */
  long started;

  private final StreamGroup group;
  private final ArrayDeque<Operation> unsent = new ArrayDeque<>(0);
  private final ArrayDeque<Operation> unanswered = new ArrayDeque<>(0);
  private final ArrayDeque<Operation> unreported = new ArrayDeque<>(0);
  private final long[] word = new long[1];
  private final MemorySegment wordBytes = MemorySegment.ofArray(word);

  /** Whether a segment of the first unsent operation has left. */
  private boolean begun;

  /** How many messages that take a receive have been posted, ever. */
  private long posted;

  // The writes, sends and immediate data: those sent, those that the lower layer is done with, and
  // those known to be in place.
  private long sent;
  private long drained;
  private long placed;

  private int requests;
  private int atomicResponses;

  Requester(StreamGroup group) {
    this.group = group;
  }

  void post(Operation work, Terms terms) {
    if (!terms.extended() && (work.hasImmediate || work.isAtomic())) {
      throw new PindownException(
          Reason.UNSUPPORTED,
          "Atomic operations and immediate data need a peer that is Pindown, with its handshake.");
    }
    if (work.getsAnswer() && terms.outboundReads() == 0) {
      throw new PindownException(
          Reason.UNSUPPORTED, "The peer serves no reads: it connected with a read depth of 0.");
    }
    work.doneAt = Long.MAX_VALUE;
    unsent.add(work);
    unreported.add(work);
    if (work.takesReceive()) {
      posted++;
      wanted = work.isShortSend() ? wanted : posted;
    }
  }

  boolean isMidMessage() {
    return begun;
  }

  boolean hasSegment(Terms terms) {
    Operation next = unsent.peek();
    if (next == null || begun) {
      return begun;
    }
    if (next.getsAnswer() && unanswered.size() >= terms.outboundReads()) {
      return false;
    }
    if (!terms.extended()) {
      return true;
    }
    if (next.isShortSend()) {
      return started - credits < Wire.MAX_UNCREDITED;
    }
    // A short send that may still be waiting for its receive must not be overtaken.
    return next.takesReceive() ? credits > started : credits >= started;
  }

  void sendSegment(SegmentWriter out, Terms terms) {
    Operation work = unsent.element();
    boolean first = !begun;
    if (first && work.opcode == Opcode.SEND) {
      started++;
    }
    begun = true;
    boolean complete =
        switch (work.opcode) {
          case SEND -> send(work, out);
          case WRITE -> write(work, out, first && terms.extended());
          default -> request(work, out);
        };
    if (complete) {
      begun = false;
      unsent.remove();
      if (!work.getsAnswer()) {
        work.doneAt = sent;
      }
    }
  }

  private boolean send(Operation work, SegmentWriter out) {
    int opcode = work.hasImmediate ? Wire.SEND_SOLICITED : Wire.SEND;
    int immediate = work.hasImmediate ? work.immediate : 0;
    out.untagged(opcode, immediate, Wire.SEND_QUEUE, (int) started, work.position);
    boolean last = out.send(work);
    sent += last ? 1 : 0;
    return last;
  }

  private boolean write(Operation work, SegmentWriter out, boolean announceEnd) {
    if (announceEnd && work.stag != 0 && !out.fitsOneTaggedSegment(work.length)) {
      // The peer checks the end first, so that nothing lands of a write that does not fit.
      out.tagged(Wire.WRITE, work.stag, work.remoteAddress + work.length);
      out.send();
      return false;
    }
    if (work.remaining() > 0) {
      out.tagged(Wire.WRITE, work.stag, work.remoteAddress + work.position);
      boolean last = out.send(work);
      sent += last ? 1 : 0;
      return last && !work.hasImmediate;
    }
    out.untagged(Wire.IMMEDIATE, 0, Wire.SEND_QUEUE, (int) ++started, 0)
        .putInt(work.immediate)
        .putInt(0);
    out.send();
    sent++;
    return true;
  }

  /** A read names its number as the key of its buffer, so that key serves the one answer only. */
  private boolean request(Operation work, SegmentWriter out) {
    work.number = ++requests;
    if (work.opcode == Opcode.READ) {
      out.untagged(Wire.READ_REQUEST, 0, Wire.REQUEST_QUEUE, work.number, 0)
          .putInt(work.number)
          .putLong(0)
          .putInt((int) work.length)
          .putInt(work.stag)
          .putLong(work.remoteAddress);
    } else {
      boolean adds = work.opcode == Opcode.FETCH_AND_ADD;
      out.untagged(Wire.ATOMIC_REQUEST, 0, Wire.REQUEST_QUEUE, work.number, 0)
          .putInt(adds ? Wire.FETCH_ADD : Wire.COMPARE_SWAP)
          .putInt(work.number)
          .putInt(work.stag)
          .putLong(work.remoteAddress)
          .putLong(work.operand)
          .putLong(adds ? 0 : -1)
          .putLong(adds ? 0 : work.expected)
          .putLong(-1);
    }
    out.send();
    unanswered.add(work);
    return true;
  }

  /** Checks a segment of a read response, and returns where its payload goes. */
  Buffers readResponse(Segment segment) {
    Operation read = unanswered.peek();
    if (read == null || read.opcode != Opcode.READ) {
      throw new Violation(Fault.UNEXPECTED_OPCODE);
    }
    if (segment.payloadLength > 0) {
      require(segment.stag() == read.number, Fault.TAGGED_UNKNOWN_KEY);
      require(
          segment.taggedOffset() == read.position && segment.payloadLength <= read.remaining(),
          Fault.TAGGED_OUT_OF_BOUNDS);
    }
    require(!segment.isLast() || segment.payloadLength == read.remaining(), Fault.MALFORMED);
    return read;
  }

  void atomicResponse(Segment segment) {
    Operation atomic = unanswered.peek();
    if (atomic == null || !atomic.isAtomic()) {
      throw new Violation(Fault.UNEXPECTED_OPCODE);
    }
    segment.expectWhole(Wire.ATOMIC_QUEUE, ++atomicResponses, Wire.ATOMIC_RESPONSE_BYTES);
    require(segment.intAt(0) == atomic.number, Fault.MALFORMED);
    word[0] = segment.longAt(4);
    atomic.copyFrom(wordBytes, 0, Long.BYTES);
    answered();
  }

  /** Notes that the whole answer to the oldest request is in place. */
  void answered() {
    unanswered.remove().doneAt = 0;
  }

  /** Takes the low 16 bits of the peer's counts. */
  void status(long placedBits, long creditBits) {
    long now = Wire.widen(placed, placedBits);
    require(now <= sent, Fault.MALFORMED);
    placed = now;
    credits = Wire.widen(credits, creditBits);
  }

  /**
   * Notes that the lower layer will read no more of what was sent.
   *
   * @param assumePlaced whether that also counts as placed, as a standard peer acknowledges nothing
   */
  void drained(boolean assumePlaced) {
    drained = sent;
    placed = assumePlaced ? sent : placed;
  }

  boolean isIdle() {
    return unreported.isEmpty();
  }

  /** A peer can acknowledge bytes that the socket has yet to take from the user's memory. */
  boolean hasReport() {
    Operation work = unreported.peek();
    return work != null && work.doneAt <= placed && (!work.viewed || work.doneAt <= drained);
  }

  void report(CompletionSink sink) {
    while (hasReport()) {
      Operation work = unreported.remove();
      sink.succeeded(work.id);
      group.recycle(work);
    }
  }

  @Nullable Operation oldest() {
    return unreported.stream().filter(work -> work.doneAt > placed).findFirst().orElse(null);
  }
}
