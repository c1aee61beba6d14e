package io.pindown.driver.tcp.internal.rdmap;

import java.nio.ByteBuffer;

/** Builds the DDP segments of one stream, and hands them to its lower layer. */
final class SegmentWriter {
  private static final Buffers NO_PAYLOAD = new Buffers();

  private final ByteBuffer header =
      ByteBuffer.allocate(Wire.UNTAGGED_HEADER + Wire.ATOMIC_REQUEST_BYTES);
  private final LowerLayer lower;
  private final int maxSegment;

  SegmentWriter(LowerLayer lower, int maxSegment) {
    this.lower = lower;
    this.maxSegment = maxSegment;
  }

  void tagged(int opcode, int stag, long offset) {
    start(Wire.TAGGED | opcode, stag).putLong(offset);
  }

  /** Starts an untagged segment, and returns where to append a fixed payload. */
  ByteBuffer untagged(int opcode, int stag, int queue, int number, long offset) {
    return start(opcode, stag).putInt(queue).putInt(number).putInt((int) offset);
  }

  private ByteBuffer start(int bits, int stag) {
    int control = bits | Wire.LAST | Wire.DDP_VERSION | Wire.RDMAP_VERSION;
    return header.clear().putShort((short) control).putInt(stag);
  }

  /** Sends the segment as a whole message. */
  void send() {
    lower.send(header.flip(), NO_PAYLOAD, 0);
  }

  /** Sends the segment with as much of the payload as fits, and returns whether that was all. */
  boolean send(Buffers payload) {
    int length = (int) Math.min(payload.remaining(), maxSegment - header.position());
    boolean last = length == payload.remaining();
    if (!last) {
      header.putShort(0, (short) (header.getShort(0) & ~Wire.LAST));
    }
    lower.send(header.flip(), payload, length);
    return last;
  }

  boolean fitsOneTaggedSegment(long length) {
    return length <= maxSegment - Wire.TAGGED_HEADER;
  }
}
