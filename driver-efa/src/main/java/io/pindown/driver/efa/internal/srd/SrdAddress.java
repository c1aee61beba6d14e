package io.pindown.driver.efa.internal.srd;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import io.pindown.driver.tcp.internal.rdmap.RdmapStream;
import io.pindown.ffi.internal.efa.SrdPair;
import io.pindown.ffi.internal.verbs.device.Gid;
import java.nio.ByteBuffer;

/**
 * The address of one end of a connection.
 *
 * @param pair the queue pair, which the end shares with the others of its domain
 * @param token the random number that tells it from those
 * @param maxDatagram the longest datagram that it takes
 * @param reads whether its adapter serves RDMA reads
 * @param writes whether its adapter serves RDMA writes
 */
record SrdAddress(
    SrdPair.Address pair, long token, int maxDatagram, boolean reads, boolean writes) {
  /** The letters "srd", and the version. */
  private static final int MARK = 0x737264_01;

  private static final int BYTES = 42;
  private static final int READS = 1;
  private static final int WRITES = 2;

  EndpointAddress encode() {
    ByteBuffer out = ByteBuffer.allocate(BYTES).putInt(MARK);
    out.put(pair.gid().bytes()).putInt(pair.number()).putInt(pair.queueKey());
    out.putLong(token).putInt(maxDatagram);
    out.putShort((short) ((reads ? READS : 0) | (writes ? WRITES : 0)));
    return EndpointAddress.ofPayload(out.array());
  }

  static SrdAddress decode(EndpointAddress address) {
    ByteBuffer in = ByteBuffer.wrap(address.payload());
    int mark = in.remaining() < Integer.BYTES ? 0 : in.getInt();
    if (mark >> Byte.SIZE != MARK >> Byte.SIZE) {
      throw refusal("its address is not that of an EFA adapter, or is from an older Pindown");
    }
    if (mark != MARK || in.limit() != BYTES) {
      throw refusal("it speaks another version of the protocol for EFA");
    }
    var pair = new SrdPair.Address(Gid.read(in, Gid.Type.OTHER), in.getInt(), in.getInt());
    long token = in.getLong();
    int maxDatagram = in.getInt();
    int flags = in.getShort();
    if (maxDatagram < Segments.OVERHEAD + RdmapStream.SHORT_SEGMENT) {
      throw refusal("it takes datagrams of only %d bytes".formatted(maxDatagram));
    }
    return new SrdAddress(pair, token, maxDatagram, (flags & READS) != 0, (flags & WRITES) != 0);
  }

  private static PindownException refusal(String because) {
    return new PindownException(
        Reason.INVALID_ARGUMENT, "Cannot connect to the peer, because " + because + ".");
  }
}
