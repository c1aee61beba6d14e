package io.pindown.driver.efa.internal.srd;

import io.pindown.EndpointAddress;
import io.pindown.PindownException;
import io.pindown.PindownException.Reason;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The address of one end of a connection.
 *
 * @param pair the queue pair, which the end shares with the others of its domain
 * @param token the random number that tells it from those
 * @param maxDatagram the longest datagram that it takes
 * @param reads whether its adapter serves RDMA reads
 * @param writes whether its adapter serves RDMA writes
 */
record SrdAddress(Pair pair, long token, int maxDatagram, boolean reads, boolean writes) {
  private static final byte[] MARK = {'s', 'r', 'd'};
  private static final byte VERSION = 1;
  private static final int BYTES = 42;
  private static final int READS = 1;
  private static final int WRITES = 2;

  /** A queue pair on the adapter with a GID, which is given as its two halves. */
  record Pair(long gidPrefix, long gidSuffix, int number, int queueKey) {
    static Pair of(byte[] gid, int number, int queueKey) {
      ByteBuffer halves = ByteBuffer.wrap(gid);
      return new Pair(halves.getLong(), halves.getLong(), number, queueKey);
    }

    byte[] gid() {
      return ByteBuffer.allocate(2 * Long.BYTES).putLong(gidPrefix).putLong(gidSuffix).array();
    }
  }

  EndpointAddress encode() {
    return EndpointAddress.ofPayload(
        ByteBuffer.allocate(BYTES)
            .put(MARK)
            .put(VERSION)
            .put(pair.gid())
            .putInt(pair.number)
            .putInt(pair.queueKey)
            .putLong(token)
            .putInt(maxDatagram)
            .putShort((short) ((reads ? READS : 0) | (writes ? WRITES : 0)))
            .array());
  }

  static SrdAddress decode(EndpointAddress address) {
    byte[] payload = address.payload();
    if (payload.length <= MARK.length
        || !Arrays.equals(MARK, Arrays.copyOf(payload, MARK.length))) {
      throw refusal("its address is not that of an EFA adapter, or is from an older Pindown");
    }
    ByteBuffer bytes = ByteBuffer.wrap(payload).position(MARK.length);
    if (bytes.get() != VERSION || payload.length != BYTES) {
      throw refusal("it speaks another version of the protocol for EFA");
    }
    Pair pair = new Pair(bytes.getLong(), bytes.getLong(), bytes.getInt(), bytes.getInt());
    long token = bytes.getLong();
    int maxDatagram = bytes.getInt();
    int flags = bytes.getShort();
    if (maxDatagram < SrdConnection.MIN_DATAGRAM) {
      throw refusal("it takes datagrams of only %d bytes".formatted(maxDatagram));
    }
    return new SrdAddress(pair, token, maxDatagram, (flags & READS) != 0, (flags & WRITES) != 0);
  }

  private static PindownException refusal(String because) {
    return new PindownException(
        Reason.INVALID_ARGUMENT, "Cannot connect to the peer, because " + because + ".");
  }
}
