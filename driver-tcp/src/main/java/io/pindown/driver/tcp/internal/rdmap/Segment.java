package io.pindown.driver.tcp.internal.rdmap;

import static io.pindown.driver.tcp.internal.rdmap.Violation.require;

import java.lang.foreign.MemorySegment;

/** A view of the DDP segment that has just arrived. It is reused. */
final class Segment {
  MemorySegment bytes = MemorySegment.NULL;
  long start;
  long payload;
  int payloadLength;
  private int control;

  /** Checks what all headers have in common. */
  void wrap(MemorySegment bytes, long start, int length) {
    require(length >= Wire.TAGGED_HEADER, Fault.MALFORMED);
    this.bytes = bytes;
    this.start = start;
    control = bytes.get(Wire.SHORT, start);
    payload = start + headerLength();
    payloadLength = length - headerLength();
    require(payloadLength >= 0, Fault.MALFORMED);
    require(
        (control & Wire.DDP_VERSION_MASK) == Wire.DDP_VERSION,
        isTagged() ? Fault.TAGGED_DDP_VERSION : Fault.DDP_VERSION);
    require((control & Wire.RDMAP_VERSION_MASK) == Wire.RDMAP_VERSION, Fault.RDMAP_VERSION);
    require(
        isTagged() == (opcode() == Wire.WRITE || opcode() == Wire.READ_RESPONSE),
        Fault.UNEXPECTED_OPCODE);
  }

  int headerLength() {
    return isTagged() ? Wire.TAGGED_HEADER : Wire.UNTAGGED_HEADER;
  }

  private boolean isTagged() {
    return (control & Wire.TAGGED) != 0;
  }

  boolean isLast() {
    return (control & Wire.LAST) != 0;
  }

  int opcode() {
    return control & Wire.OPCODE_MASK;
  }

  int stag() {
    return bytes.get(Wire.INT, start + Wire.STAG);
  }

  long taggedOffset() {
    return bytes.get(Wire.LONG, start + Wire.TAGGED_OFFSET);
  }

  int intAt(int offset) {
    return bytes.get(Wire.INT, payload + offset);
  }

  long longAt(int offset) {
    return bytes.get(Wire.LONG, payload + offset);
  }

  /** Checks that an untagged segment is the next of its queue. */
  void expect(int queue, int number, long offset) {
    require(bytes.get(Wire.INT, start + Wire.QUEUE) == queue, Fault.UNKNOWN_QUEUE);
    require(bytes.get(Wire.INT, start + Wire.MESSAGE_NUMBER) == number, Fault.MESSAGE_NUMBER);
    require(bytes.get(Wire.INT, start + Wire.MESSAGE_OFFSET) == (int) offset, Fault.MESSAGE_OFFSET);
  }

  /** Checks that it is also a whole message of this length. */
  void expectWhole(int queue, int number, int length) {
    expect(queue, number, 0);
    require(isLast() && payloadLength == length, Fault.MALFORMED);
  }
}
