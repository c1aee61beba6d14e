package io.pindown.driver.tcp.internal.rdmap;

import static io.pindown.driver.tcp.internal.rdmap.Violation.require;

import io.pindown.Access;
import io.pindown.spi.Work.Opcode;
import java.util.ArrayDeque;

/** Checks the peer's writes, reads and atomic operations against our keys, and answers in order. */
final class Responder {
  private final StreamGroup group;
  private final ArrayDeque<Operation> answers = new ArrayDeque<>(0);
  private final Buffers written = new Buffers();
  private int requests;
  private int atomicResponses;

  Responder(StreamGroup group) {
    this.group = group;
  }

  /** Checks a segment of a write, and returns where its payload goes. */
  Buffers write(Segment segment) {
    long address = segment.taggedOffset();
    Key key = open(segment.stag(), address, segment.payloadLength, Access.REMOTE_WRITE);
    written.setForPeer(key, address - key.remoteAddress, segment.payloadLength);
    return written;
  }

  void read(Segment segment, Terms terms) {
    admit(segment, Wire.READ_REQUEST_BYTES, terms);
    Operation answer = group.newOperation(Opcode.READ);
    answer.stag = segment.intAt(0);
    answer.remoteAddress = segment.longAt(4);
    long length = Integer.toUnsignedLong(segment.intAt(12));
    if (length > 0) {
      long address = segment.longAt(20);
      Key key = open(segment.intAt(16), address, length, Access.REMOTE_READ);
      answer.setForPeer(key, address - key.remoteAddress, length);
    }
    answers.add(answer);
  }

  void atomic(Segment segment, Terms terms) {
    admit(segment, Wire.ATOMIC_REQUEST_BYTES, terms);
    int operation = segment.intAt(0) & 0xf;
    require(operation == Wire.FETCH_ADD || operation == Wire.COMPARE_SWAP, Fault.UNEXPECTED_OPCODE);
    Key key = open(segment.intAt(8), segment.longAt(12), Long.BYTES, Access.REMOTE_ATOMIC);
    long offset = segment.longAt(12) - key.remoteAddress;
    require(key.isAligned(offset), Fault.MISALIGNED);
    Operation answer = group.newOperation(Opcode.FETCH_AND_ADD);
    answer.number = segment.intAt(4);
    require(key.acquire(), Fault.UNKNOWN_KEY);
    try {
      require(key.isAccessible(offset, Long.BYTES, true), Fault.BAD_PAGE);
      do {
        answer.operand = key.word(offset);
      } while (!key.replaceWord(offset, answer.operand, apply(operation, segment, answer.operand)));
    } finally {
      key.release();
    }
    answers.add(answer);
  }

  /** The mask of an addition marks the bits that pass no carry on. */
  private static long apply(int operation, Segment request, long old) {
    long data = request.longAt(20);
    long mask = request.longAt(28);
    if (operation == Wire.FETCH_ADD) {
      return ((old & ~mask) + (data & ~mask)) ^ ((old ^ data) & mask);
    }
    boolean matches = ((old ^ request.longAt(36)) & request.longAt(44)) == 0;
    return matches ? (old & ~mask) | (data & mask) : old;
  }

  private void admit(Segment segment, int length, Terms terms) {
    segment.expectWhole(Wire.REQUEST_QUEUE, ++requests, length);
    // A peer that makes no reads may still signal with one that it is ready.
    require(answers.size() < Math.max(1, terms.inboundReads()), Fault.NO_BUFFER);
  }

  /** DDP checks the key and the bounds of a write, and RDMAP all else, so the codes differ. */
  private Key open(int stag, long address, long length, Access right) {
    boolean tagged = right.equals(Access.REMOTE_WRITE);
    Key key = group.keys.find(stag);
    if (key == null || key.isRevoked()) {
      throw new Violation(tagged ? Fault.TAGGED_UNKNOWN_KEY : Fault.UNKNOWN_KEY);
    }
    require(key.access.includes(right), Fault.NO_RIGHT);
    require(
        key.contains(address - key.remoteAddress, length),
        tagged ? Fault.TAGGED_OUT_OF_BOUNDS : Fault.OUT_OF_BOUNDS);
    return key;
  }

  boolean hasSegment() {
    return !answers.isEmpty();
  }

  boolean isMidMessage() {
    return hasSegment() && answers.element().position > 0;
  }

  void sendSegment(SegmentWriter out) {
    Operation answer = answers.element();
    if (answer.opcode != Opcode.READ) {
      out.untagged(Wire.ATOMIC_RESPONSE, 0, Wire.ATOMIC_QUEUE, ++atomicResponses, 0)
          .putInt(answer.number)
          .putLong(answer.operand);
      out.send();
    } else if (!sendData(answer, out)) {
      return;
    }
    group.recycle(answers.remove());
  }

  private boolean sendData(Operation answer, SegmentWriter out) {
    try {
      // The lower layer may read the bytes later, and can then no longer refuse in good order.
      Key key = answer.guard();
      require(key == null || !key.isRevoked(), Fault.UNKNOWN_KEY);
      out.tagged(Wire.READ_RESPONSE, answer.stag, answer.remoteAddress + answer.position);
      return out.send(answer);
    } catch (Violation e) {
      // This read is older than whatever we may have refused already, so the peer blames it.
      answers.clear();
      throw e;
    }
  }
}
