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

  private final SrdConnection connection;

  /** The datagram that is being filled. All links of a port share it, under the port's lock. */
  private byte[] datagram = {};

  private int limit;
  private int filled = Datagram.HEADER;
  private boolean ignoresWindow;

  Segments(SrdConnection connection) {
    this.connection = connection;
  }

  void start(byte[] scratch, int maxDatagram) {
    datagram = scratch;
    limit = maxDatagram;
  }

  @Override
  public boolean hasRoom() {
    return ignoresWindow || connection.link.hasRoom();
  }

  @Override
  public void send(ByteBuffer header, Buffers payload, int length) {
    int segmentLength = header.remaining() + length;
    if (filled + Character.BYTES + segmentLength > limit) {
      flush();
    }
    int start = filled + Character.BYTES;
    MemorySegment bytes = MemorySegment.ofArray(datagram);
    payload.copyTo(bytes, start + header.remaining(), length);
    header.get(datagram, start, header.remaining());
    bytes.set(LENGTH, filled, (char) segmentLength);
    filled = start + segmentLength;
  }

  /** Sends the datagram that is being filled. Call it before the port's lock is released. */
  void flush() {
    if (filled > Datagram.HEADER) {
      connection.link.send(Arrays.copyOf(datagram, filled));
      filled = Datagram.HEADER;
    }
  }

  /** Sends a last short segment, even if the window is full. */
  void sendLast(Runnable sender) {
    ignoresWindow = connection.link.isOpen();
    sender.run();
    flush();
    ignoresWindow = false;
  }

  /** Hands over the segments that have arrived in order. */
  void deliverTo(RdmapStream stream) {
    for (Datagram next; (next = connection.link.next()) != null; ) {
      MemorySegment bytes = MemorySegment.ofArray(next.bytes());
      for (long at = Datagram.HEADER; at < bytes.byteSize() && stream.isOpen(); ) {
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
    connection.schedule();
  }
}
