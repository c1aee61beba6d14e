package io.pindown.driver.efa.internal.srd;

import io.pindown.driver.tcp.internal.rdmap.Buffers;
import io.pindown.driver.tcp.internal.rdmap.Fault;
import io.pindown.driver.tcp.internal.rdmap.LowerLayer;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Packs the protocol's segments into a link's datagrams, as many as fit, and unpacks them. */
final class Segments implements LowerLayer {
  /** What a datagram with one segment needs beside it. */
  static final int OVERHEAD = Datagram.HEADER + Character.BYTES;

  private static final ValueLayout.OfChar LENGTH =
      ValueLayout.JAVA_CHAR_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

  /** The longest datagram that both sides take. */
  int maxDatagram;

  /** Set for the last segment, which is short and may go beyond the window. */
  boolean ignoresWindow;

  private final Link link;

  /** The data that is being put together. All links of a port share it, under the port's lock. */
  private final byte[] data;

  private int filled;

  Segments(Link link, byte[] scratch) {
    this.link = link;
    data = scratch;
  }

  @Override
  public boolean hasRoom() {
    return ignoresWindow || link.hasRoom();
  }

  @Override
  public void send(ByteBuffer header, Buffers payload, int length) {
    int segmentLength = header.remaining() + length;
    if (OVERHEAD + filled + segmentLength > maxDatagram) {
      flush();
    }
    int start = filled + Character.BYTES;
    MemorySegment bytes = MemorySegment.ofArray(data);
    payload.copyTo(bytes, start + header.remaining(), length);
    header.get(data, start, header.remaining());
    bytes.set(LENGTH, filled, (char) segmentLength);
    filled = start + segmentLength;
  }

  /** Sends the datagram that is being filled. Call it before the port's lock is released. */
  void flush() {
    if (filled > 0) {
      link.send(Arrays.copyOf(data, filled));
      filled = 0;
    }
  }

  /** Hands over the segments that have arrived in order. */
  void deliverTo(RdmapStream stream) {
    for (Datagram next; (next = link.next()) != null; ) {
      MemorySegment bytes = MemorySegment.ofArray(next.data());
      for (long at = 0; at < bytes.byteSize() && stream.isOpen(); ) {
        long start = at + Character.BYTES;
        int length = start <= bytes.byteSize() ? bytes.get(LENGTH, at) : 0;
        at = start + length;
        if (at <= bytes.byteSize()) {
          stream.receive(bytes, start, length, length);
        } else {
          stream.refuse(Fault.MALFORMED);
        }
      }
    }
  }

  @Override
  public void schedule() {
    link.owner.schedule();
  }
}
