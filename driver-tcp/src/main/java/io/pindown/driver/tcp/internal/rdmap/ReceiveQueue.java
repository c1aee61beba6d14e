package io.pindown.driver.tcp.internal.rdmap;

import static io.pindown.driver.tcp.internal.rdmap.Violation.require;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.pindown.spi.CompletionSink;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Matches the peer's messages with receives, and counts the credits for them. A shared receive is
 * set aside only for a message that has arrived or been announced.
 */
final class ReceiveQueue {
  /** Credits travel as 16 bits, so they run no further ahead than this. */
  private static final int MAX_CREDITS = 1024;

  private static final int MAX_SET_ASIDE = 4;

  /** How many receives have been filled, ever. */
  long filled;

  /** How many receives the peer has asked for, ever. */
  long wanted;

  private final StreamGroup group;
  private final LowerLayer lower;
  private final ArrayDeque<Operation> ready = new ArrayDeque<>(0);
  private final ArrayDeque<Operation> unreported = new ArrayDeque<>(0);

  /** The short messages that came before their receives. */
  private final ArrayDeque<Early> early = new ArrayDeque<>(0);

  private boolean waiting;

  private record Early(MemorySegment bytes, boolean hasImmediate, int immediate) {}

  ReceiveQueue(StreamGroup group, LowerLayer lower) {
    this.group = group;
    this.lower = lower;
  }

  void post(Operation receive) {
    ready.add(receive);
  }

  /** Takes the shared receive that it has waited for. */
  void grant(Operation receive) {
    waiting = false;
    ready.add(receive);
    lower.schedule();
  }

  /** Returns how many messages have begun to arrive, ever. */
  long begun() {
    return filled + early.size() + (!ready.isEmpty() && ready.element().position > 0 ? 1 : 0);
  }

  long credits() {
    return filled + Math.min(ready.size(), MAX_CREDITS);
  }

  /** Returns whether other streams lack a receive until this peer sends. */
  boolean holdsSharedReceive() {
    return group.sharesReceives && !ready.isEmpty();
  }

  /** Delivers the early messages that have a receive now, and sets aside what the peer wants. */
  void advance() {
    while (!early.isEmpty() && hasReceives(1)) {
      Early message = early.remove();
      int length = (int) message.bytes.byteSize();
      Operation receive = next(length, message.hasImmediate, message.immediate);
      receive.copyFrom(message.bytes, 0, length);
      finish();
    }
    if (early.isEmpty()) {
      var _ = hasReceives(Math.min(wanted - filled, MAX_SET_ASIDE));
    }
  }

  private boolean hasReceives(long count) {
    while (ready.size() < count && group.sharesReceives && !waiting) {
      Operation receive = group.takeReceive();
      if (receive == null) {
        waiting = group.waiting.add(this);
      } else {
        ready.add(receive);
      }
    }
    return ready.size() >= count;
  }

  /** Checks a segment of a send. Returns where its payload goes, or null if it has been kept. */
  @Nullable Buffers send(Segment segment, boolean extended) {
    boolean hasImmediate = extended && segment.opcode() == Wire.SEND_SOLICITED;
    int number = (int) filled + early.size() + 1;
    if (!early.isEmpty() || !hasReceives(1)) {
      segment.expect(Wire.SEND_QUEUE, number, 0);
      boolean isShort = segment.isLast() && segment.payloadLength <= Wire.SHORT_MESSAGE;
      require(extended && isShort && early.size() < Wire.MAX_UNCREDITED, Fault.NO_BUFFER);
      byte[] copy =
          segment.bytes.asSlice(segment.payload, segment.payloadLength).toArray(JAVA_BYTE);
      early.add(new Early(MemorySegment.ofArray(copy), hasImmediate, segment.stag()));
      return null;
    }
    segment.expect(Wire.SEND_QUEUE, number, ready.element().position);
    Operation receive = next(segment.payloadLength, hasImmediate, segment.stag());
    receive.invalidated =
        segment.opcode() == Wire.SEND_INVALIDATE
            || segment.opcode() == Wire.SEND_SOLICITED_INVALIDATE;
    receive.stag = segment.stag();
    // Pindown never sends it, and it would end a key that the peer has only guessed.
    require(!(extended && receive.invalidated), Fault.UNEXPECTED_OPCODE);
    return receive;
  }

  void immediate(Segment segment) {
    require(early.isEmpty() && hasReceives(1), Fault.NO_BUFFER);
    segment.expectWhole(Wire.SEND_QUEUE, (int) filled + 1, Wire.IMMEDIATE_BYTES);
    require(next(0, true, segment.intAt(0)).position == 0, Fault.UNEXPECTED_OPCODE);
    finish();
  }

  private Operation next(int length, boolean hasImmediate, int immediate) {
    Operation receive = ready.element();
    if (length > receive.remaining()) {
      throw new Violation(Fault.TOO_LONG, receive);
    }
    receive.hasImmediate = hasImmediate;
    receive.immediate = hasImmediate ? immediate : 0;
    receive.invalidated = false;
    return receive;
  }

  /** Notes that the oldest receive has its whole message. */
  void finish() {
    Operation receive = ready.element();
    if (receive.invalidated) {
      Key key = group.keys.find(receive.stag);
      if (key == null || !key.access.isRemote()) {
        throw new Violation(Fault.CANNOT_INVALIDATE);
      }
      key.invalidate();
    }
    unreported.add(receive);
    ready.remove();
    filled++;
  }

  boolean hasReport() {
    return !unreported.isEmpty();
  }

  void report(CompletionSink sink, int connection) {
    while (hasReport()) {
      Operation done = unreported.remove();
      if (done.invalidated) {
        sink.invalidated(Integer.toUnsignedLong(done.stag));
      }
      sink.received(done.id, connection, done.position, done.hasImmediate, done.immediate);
      group.recycle(done);
    }
  }

  /** Gives up a receive that has been reported as failed. */
  void forget(Operation work) {
    ready.remove(work);
  }

  /** Gives every shared receive that was not reported back to the group. */
  void close() {
    if (waiting) {
      waiting = !group.waiting.remove(this);
    }
    early.clear();
    while (group.sharesReceives && (hasReport() || !ready.isEmpty())) {
      Operation receive = hasReport() ? unreported.remove() : ready.remove();
      receive.rewind();
      group.offer(receive);
    }
  }
}
